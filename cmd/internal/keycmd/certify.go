package keycmd

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
)

// Certify returns oddci key certify.
func Certify() *cobra.Command {
	var c certifier
	cmd := &cobra.Command{
		Use:   "certify STATION.pub",
		Short: "Sign a station's key and its agents with the root key",
		Long: `Certify writes a certificate that names one station key, and the agents that boxes
may run. Put it into the station's directory as station.cert, and restart the station.

A box that has heard a certificate refuses all earlier ones. Without --agent, the
agents stay those of the certificate that is overwritten.`,
		Example: `  oddci key certify station.pub --root root.key --agent agents`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			certificate, err := c.certify(cmd.Context(), args[0], time.Now())
			if err != nil {
				return err
			}
			return show(cmd, c.output, certificate)
		},
	}
	cmd.Flags().StringVar(&c.root, "root", "root.key", "the root's private key, a `FILE`")
	cmd.Flags().StringArrayVar(&c.agents, "agent", nil, "sign this `PROGRAM`, or a directory of them, as serve takes it; repeatable")
	cmd.Flags().StringVarP(&c.output, "output", "o", "station.cert", "write the certificate to `FILE`")
	return cmd
}

type certifier struct {
	root, output string
	agents       []string
}

func (c certifier) certify(ctx context.Context, stationFile string, now time.Time) (wire.Certificate, error) {
	root, rootErr := keys.ReadPrivate(c.root)
	station, stationErr := keys.ReadPublic(stationFile)
	if err := errors.Join(rootErr, stationErr); err != nil {
		return wire.Certificate{}, cliutil.Usagef("%w", err)
	}
	certificate, err := c.successor(ctx, keys.Public(root), station, now)
	if err != nil {
		return certificate, cliutil.Usagef("%w", err)
	}
	return certificate, keys.WriteCertificate(c.output, certificate.Sign(root))
}

// successor returns the certificate that follows the one in the output file, if there is one.
func (c certifier) successor(ctx context.Context, root, station ed25519.PublicKey, now time.Time) (wire.Certificate, error) {
	last, _, err := keys.ReadCertificate(c.output)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return last, fmt.Errorf("%s is no certificate, and is not overwritten: give another -o, or remove it", c.output)
	case !last.Root.Equal(root):
		return last, fmt.Errorf("%s is from another root key: give another -o, or remove it", c.output)
	}
	if station.Equal(root) {
		return last, errors.New("that is the root's own key, which must stay offline: give the station's station.pub")
	}
	// An offline machine's clock may be wrong, so the epoch also rises past the last.
	next := wire.Certificate{Root: root, Epoch: max(last.Epoch+1, uint64(max(now.UnixMilli(), 0))), Station: station, Agents: last.Agents}
	if len(c.agents) == 0 {
		return next, nil
	}
	agents, err := images.LoadAgents(ctx, c.agents)
	next.Agents = map[box.Platform]box.Digest{}
	for platform, agent := range agents {
		next.Agents[platform] = agent.Digest
	}
	return next, err
}

// Show returns oddci key show.
func Show() *cobra.Command {
	return &cobra.Command{
		Use:     "show CERTIFICATE",
		Short:   "Check a certificate, and print the keys and agents that it names",
		Example: `  oddci key show state/station.cert`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			certificate, _, err := keys.ReadCertificate(args[0])
			if err != nil {
				return cliutil.Usagef("%w", err)
			}
			return show(cmd, args[0], certificate)
		},
	}
}

type summary struct {
	File    string                      `json:"file"`
	Root    string                      `json:"root"`
	Station string                      `json:"station"`
	Epoch   uint64                      `json:"epoch"`
	Agents  map[box.Platform]box.Digest `json:"agents,omitempty"`
}

func show(cmd *cobra.Command, file string, c wire.Certificate) error {
	s := summary{file, hex.EncodeToString(c.Root), hex.EncodeToString(c.Station), c.Epoch, c.Agents}
	return cliutil.Print(cmd, s, func(w io.Writer, s summary) {
		fmt.Fprintf(w, "Certificate  %s, epoch %d\nRoot key     %s\nStation key  %s\n", s.File, s.Epoch, s.Root, s.Station)
		for _, platform := range slices.Sorted(maps.Keys(s.Agents)) {
			fmt.Fprintf(w, "Agent        %s for %s\n", s.Agents[platform], platform)
		}
		if len(s.Agents) == 0 {
			fmt.Fprintln(w, "It signs no agent, so 'pna boot' takes none from the air; --agent adds one.")
		}
	})
}
