// Package servecmd holds the commands that run a station and its cells.
package servecmd

import (
	"errors"
	"fmt"
	"io"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/station/daemon"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Command returns oddci serve.
func Command() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a station: broadcast, admit boxes and serve the HTTP API",
		Long: `Serve runs a station until it is stopped. It plays the carousel to every --to
address, admits boxes over NATS, and takes instances and jobs over HTTP.

The first start writes these into --dir:
  station.pub   the key that boxes trust
  enrol.token   admits boxes
  fleet.token   admits 'oddci emulate fleet'
  admin.token   for the HTTP API, as ODDCI_TOKEN

Both listeners are on loopback unless told otherwise, and elsewhere need TLS.
With --nats, a second station with the same key stands by, and takes over.
'oddci cell' spreads a large audience over further machines.`,
		Example: `  oddci serve --audience 1e5
  oddci serve --dir state --to udp://239.1.1.1:1234 --to rtp://239.1.1.2:5004
  oddci serve --dir state --from udp://239.0.0.1:1234 --to udp://239.1.1.1:1234 --bitrate 500k \
      --listen :8443 --nats-listen :4222 --advertise station.example.org:4222 --tls-cert cert.pem --tls-key key.pem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.initOnly {
				return initialize(cmd, f.Station.Dir)
			}
			return serve(cmd, &f)
		},
	}
	f.register(cmd)
	return cmd
}

func initialize(cmd *cobra.Command, dir string) error {
	if err := station.Init(dir); err != nil {
		return err
	}
	files := map[string]string{"trust": filepath.Join(dir, station.TrustFile), "accounts": filepath.Join(dir, station.AccountsFile)}
	return cliutil.Print(cmd, files, func(w io.Writer, files map[string]string) {
		fmt.Fprintf(w, "Boxes trust %s\nNATS servers include %s\n", files["trust"], files["accounts"])
	})
}

func serve(cmd *cobra.Command, f *flags) error {
	config, err := f.config(cmd)
	if err != nil {
		return err
	}
	if slices.Contains(slices.Concat(config.To, config.Channels), tsio.Stdio) {
		cmd.SetOut(cmd.ErrOrStderr())
	}
	signal.Ignore(syscall.SIGPIPE) // a reader that leaves costs only its own output
	config.Listening = func(addresses daemon.Addresses) error {
		return cliutil.Print(cmd, addresses, func(w io.Writer, a daemon.Addresses) {
			fmt.Fprintf(w, "API and console  %s\nDirect channel   %s\nKeys and tokens  %s\n", a.URL, strings.Join(a.NATS, " "), filepath.Dir(a.Trust))
			if a.JoinLink != "" {
				fmt.Fprintf(w, "Lend your tab    %s (works once, within an hour)\n", a.JoinLink)
			}
		})
	}
	return asUsage(daemon.Run(cmd.Context(), config))
}

func asUsage(err error) error {
	if _, ok := errors.AsType[daemon.SettingError](err); ok {
		return cliutil.Usagef("%w", err)
	}
	return err
}
