package admincmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/provider/account"
)

const maxPasswordFile = 4 << 10

// settingsFlags are what can be chosen of an account.
type settingsFlags struct {
	roles        []string
	passwordFile string
	boxes        units.Count
	storage      units.Capacity
	disabled     bool
}

func newSettingsFlags(cmd *cobra.Command) *settingsFlags {
	f := &settingsFlags{}
	cmd.Flags().StringSliceVar(&f.roles, "role", nil, "a `ROLE`: client, host or admin; repeat it for more (at first: client)")
	cmd.Flags().StringVar(&f.passwordFile, "password-file", "", "read a password for the console from `FILE`, or - to type or pipe it")
	return f
}

func (f *settingsFlags) withQuota(cmd *cobra.Command) *settingsFlags {
	cmd.Flags().Var(&f.boxes, "quota-boxes", "the most boxes that its jobs and instances hold at once (at first: 10,000)")
	cmd.Flags().Var(&f.storage, "quota-storage", "the most that its uploads and results take (at first: 10GiB)")
	cmd.Flags().BoolVar(&f.disabled, "disabled", false, "refuse its tokens, password and boxes; --disabled=false takes them again")
	return f
}

func (f *settingsFlags) settings(cmd *cobra.Command) (s account.Settings, err error) {
	for _, role := range f.roles {
		s.Roles = append(s.Roles, account.Role(strings.ToLower(strings.TrimSpace(role))))
	}
	if cmd.Flags().Changed("quota-boxes") {
		s.Quota.Boxes = new(int(f.boxes))
	}
	if cmd.Flags().Changed("quota-storage") {
		s.Quota.StorageBytes = new(int64(f.storage))
	}
	if cmd.Flags().Changed("disabled") {
		s.Disabled = &f.disabled
	}
	if f.passwordFile != "" {
		if s.Password, err = readPassword(cmd, f.passwordFile); err != nil {
			return s, cliutil.Usagef("--password-file: %w", err)
		}
	}
	return s, nil
}

func readPassword(cmd *cobra.Command, path string) (password string, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", err
		}
		defer file.Close()
	}
	var text []byte
	if term.IsTerminal(int(file.Fd())) {
		fmt.Fprint(cmd.ErrOrStderr(), "Password: ")
		defer fmt.Fprintln(cmd.ErrOrStderr())
		text, err = term.ReadPassword(int(file.Fd()))
	} else {
		text, err = io.ReadAll(io.LimitReader(textfile.NewReader(file), maxPasswordFile))
	}
	password = strings.TrimSpace(string(text))
	if err == nil && (password == "" || strings.ContainsAny(password, "\r\n\x00\uFFFD")) {
		err = errors.New("it must hold the password alone, on one line, in UTF-8")
	}
	return password, err
}
