// Package keycmd holds the commands of an offline root key.
package keycmd

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/keys"
)

// New returns oddci key new.
func New() *cobra.Command {
	return &cobra.Command{
		Use:   "new NAME",
		Short: "Make a key pair, as NAME.key and NAME.pub",
		Example: `  oddci key new root          # on a machine that is offline
  oddci key new state/next    # the station's next key`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := strings.TrimSuffix(args[0], ".key")
			files := pair{Private: name + ".key", Public: name + ".pub"}
			if err := files.create(); err != nil {
				return err
			}
			return cliutil.Print(cmd, files, func(w io.Writer, files pair) {
				fmt.Fprintf(w, "Keep %s secret. Its public half is %s.\n", files.Private, files.Public)
			})
		},
	}
}

type pair struct {
	Private string `json:"private"`
	Public  string `json:"public"`
}

func (p pair) create() error {
	for _, path := range []string{p.Private, p.Public} {
		if _, err := os.Lstat(path); err == nil {
			return cliutil.Usagef("%s exists, and a key is never overwritten: choose another name", path)
		}
	}
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	return errors.Join(keys.WritePrivate(p.Private, private), keys.WritePublic(p.Public, public))
}
