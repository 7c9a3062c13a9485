// Package remote connects commands to a running station.
package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/uuid"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/statedir"
	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/client"
)

// The token is no flag, since other users can read a command line.
const tokenVariable = "ODDCI_TOKEN"

// StateDir is where a station keeps its state by default.
const StateDir = "oddci-state"

// Flags name a station.
type Flags struct {
	url, authority string
	patience       time.Duration
}

// Register adds the flags.
func (f *Flags) Register(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "server", "", "use the running station at `URL`, with the token in "+tokenVariable+"; one that runs in ./"+StateDir+" needs none")
	flags.StringVar(&f.authority, "server-ca", "", "trust the station's own certificate, or its issuer's, in this PEM `FILE`")
	flags.DurationVar(&f.patience, "patience", 10*time.Minute, "how long to keep trying when the station goes away or stops answering")
}

// Given reports whether the user named a station.
func (f *Flags) Given() bool { return f.url != "" }

// Connect returns a client, and sends nothing yet.
func (f *Flags) Connect(cmd *cobra.Command) (*client.Client, error) {
	if !f.Given() {
		return nil, cliutil.Usagef("name the station with --server URL or ODDCI_SERVER; 'oddci serve' prints the URL")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if f.authority != "" {
		certificates, err := textfile.ReadFile(f.authority)
		if err != nil {
			return nil, cliutil.Usagef("--server-ca: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, cliutil.Usagef("--server-ca: %s holds no PEM certificate: give the station's --tls-cert", f.authority)
		}
	}
	log := cliutil.Logger(cmd).Sample(&zerolog.BurstSampler{Burst: 1, Period: 10 * time.Second})
	station, err := client.New(client.Config{
		URL: f.url, Token: f.token(), Patience: f.patience,
		HTTP: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		Waiting: func(cause error) {
			log.Warn().Msgf("%s; trying again for %s", cliutil.Visible(cause.Error()), f.patience)
		},
		Stalled: func(notice string) { log.Warn().Msg(cliutil.Visible(notice)) },
	})
	if err != nil {
		return nil, cliutil.Usagef("--server or %s: %w", tokenVariable, err)
	}
	return station, nil
}

// token is the user's own, or else the admin token of a station that runs in this
// directory. That one goes to no other address.
func (f *Flags) token() string {
	token := os.Getenv(tokenVariable)
	if token == "" && statedir.ServesAt(StateDir, strings.TrimSuffix(f.url, "/")) {
		token, _ = uplink.ReadToken(filepath.Join(StateDir, "admin.token")) // the station says if it is missing
	}
	return token
}

// Command returns an oddci command line for the same station.
func (f *Flags) Command(args ...string) string {
	args = append(append([]string{os.Args[0]}, args...), "--server", f.url)
	if f.authority != "" {
		args = append(args, "--server-ca", f.authority)
	}
	return shellescape.QuoteCommand(args)
}

// Attach gives cmd the flags, and has it run with a client.
func (f *Flags) Attach(cmd *cobra.Command, run Run) *cobra.Command {
	cmd.Flags().SortFlags = false
	f.Register(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		station, err := f.Connect(cmd)
		if err != nil {
			return err
		}
		err = run(cmd, station, args)
		if err != nil && cmd.Context().Err() != nil && errors.Is(err, cmd.Context().Err()) {
			return errors.New("interrupted")
		}
		return Explain(err)
	}
	return cmd
}

// Run is the work of a command at a station.
type Run func(cmd *cobra.Command, station *client.Client, args []string) error

// Command is [Flags.Attach] for a command that needs the flags for nothing else.
func Command(cmd *cobra.Command, run Run) *cobra.Command { return new(Flags).Attach(cmd, run) }

// WithID runs a command whose first argument is the id of a job or an instance.
func WithID(run func(*cobra.Command, *client.Client, uuid.UUID) error) Run {
	return func(cmd *cobra.Command, station *client.Client, args []string) error {
		id, err := ParseID(args[0], cmd.Parent().Name())
		if err != nil {
			return err
		}
		return run(cmd, station, id)
	}
}

// ParseID reads the id of a job or an instance.
func ParseID(text, kind string) (uuid.UUID, error) {
	id, err := uuid.Parse(strings.TrimSpace(text))
	if err != nil || id == uuid.Nil {
		return id, cliutil.Usagef("%.80q is not an id: 'oddci %s list' shows them", text, kind)
	}
	return id, nil
}

// Explain gives a station's error its next step and exit code, and keeps its words
// from driving the terminal. It does so once.
func Explain(err error) error {
	if _, explained := errors.AsType[*explanation](err); err == nil || explained {
		return err
	}
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	e := &explanation{cause: err}
	switch {
	case untrusted:
		e.hint = "If the station has a certificate of its own, trust it with --server-ca FILE"
	case errors.Is(err, account.ErrUnauthorized):
		e.hint = "Set " + tokenVariable + " to your account's token, or to the admin.token in the station's directory"
	case errors.Is(err, provider.ErrUnavailable):
		e.hint = "Check --server, and that 'oddci serve' is running"
	case errors.Is(err, backend.ErrInvalid), errors.Is(err, provider.ErrTooLarge):
		return cliutil.Usagef("%w", e)
	}
	return e
}

type explanation struct {
	cause error
	hint  string
}

func (e *explanation) Error() string {
	return strings.TrimSpace(fmt.Sprint(cliutil.Visible(e.cause.Error()), "\n", e.hint))
}

func (e *explanation) Unwrap() error { return e.cause }
