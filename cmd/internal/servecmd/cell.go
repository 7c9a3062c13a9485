package servecmd

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/link"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/station"
	"github.com/oddci/oddci/station/daemon"
)

type cellFlags struct {
	daemon.CellConfig
	tokenFile, shards  string
	heartbeatRate      units.Count
	initOnly, untilEOF bool
}

// Cell returns oddci cell, without the commands below it.
func Cell() *cobra.Command {
	var f cellFlags
	cmd := &cobra.Command{
		Use:   "cell --centre URL --token-file FILE --shards A-B --dir DIR",
		Short: "Serve a part of a station's audience, and manage such cells",
		Long: `Cell admits and counts the boxes of some shards for a station, its centre, and relays
their tasks. It has a NATS server of its own, with a leaf connection to the centre's.
Boxes learn its address from the broadcast.

There are 256 shards. The narrowest cell that has a shard serves it, so a new cell takes
its boxes from a wider one, and gives them back when it is drained or lost.`,
		Example: `  oddci cell token 0-127 --server http://127.0.0.1:8080 > cell.token
  oddci cell --centre http://127.0.0.1:8080 --token-file cell.token --shards 0-127 --dir cell1`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return asUsage(f.run(cmd)) },
	}
	f.heartbeatRate = controller.DefaultHeartbeatRate
	flags, n := cmd.Flags(), &f.Network
	flags.SortFlags = false
	flags.StringVar(&f.Centre, "centre", "", "the station's `URL`, or tls://HOST:PORT of its NATS servers' leaf listener; several with commas")
	flags.StringVar(&f.CentreCA, "centre-ca", "", "trust the centre's certificate, or its issuer's, in this PEM `FILE`")
	flags.StringVar(&f.tokenFile, "token-file", "", "the `FILE` with what 'oddci cell token' printed")
	flags.StringVar(&f.shards, "shards", "", "serve the shards `A-B`, from 0 to 255 (default: those of the token)")
	flags.StringVar(&f.Dir, "dir", "", "keep the cell's own key in `DIR`")
	flags.BoolVar(&f.initOnly, "init", false, "only make that key, and the file that stock NATS servers include")
	flags.Var(&f.heartbeatRate, "heartbeat-rate", "of this cell's boxes, per second")
	flags.StringVar(&n.NATSListen, "nats-listen", "127.0.0.1:0", "run the embedded NATS server at `HOST:PORT`; port 0 is any free one")
	flags.StringVar(&f.NATS, "nats", "", "use the NATS servers at these comma-separated `URLS` instead")
	flags.StringArrayVar(&n.Advertise, "advertise", nil, "tell boxes to connect to `HOST:PORT`; repeatable (default: --nats-listen or --nats)")
	flags.StringVar(&n.CertFile, "tls-cert", "", "the PEM certificate chain `FILE` of the embedded server, for which the centre's --tls-ca vouches")
	flags.StringVar(&n.KeyFile, "tls-key", "", "the `FILE` of its key")
	flags.StringVar(&n.CAFile, "tls-ca", "", "with --nats, the `FILE` of the certificates that vouch for those servers")
	flags.BoolVar(&n.Insecure, "insecure", false, "allow plain text off loopback, where anyone on the path reads tokens and tasks")
	flags.BoolVar(&f.untilEOF, "until-eof", false, "run quietly until standard input ends, as a part of an emulation")
	cobra.CheckErr(flags.MarkHidden("until-eof"))
	for _, name := range []string{"centre", "token-file", "dir"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	cmd.MarkFlagsMutuallyExclusive("nats", "nats-listen")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (f *cellFlags) run(cmd *cobra.Command) error {
	shards, err := f.readToken()
	if err != nil {
		return err
	}
	if f.heartbeatRate == 0 {
		return cliutil.Usagef("--heartbeat-rate is 0: give at least 1")
	}
	f.HeartbeatRate, f.Log = float64(f.heartbeatRate), cliutil.Logger(cmd)
	if f.initOnly {
		return f.initialize(cmd)
	}
	if f.untilEOF {
		return f.runUntilEOF(cmd, shards)
	}
	type listening struct {
		Shards box.Shards `json:"shards"`
		NATS   []string   `json:"nats"`
	}
	f.Listening = func(direct []string) error {
		return cliutil.Print(cmd, listening{shards, direct}, func(w io.Writer, l listening) {
			fmt.Fprintf(w, "Shards          %s\nDirect channel  %s\n", l.Shards, strings.Join(l.NATS, " "))
		})
	}
	return daemon.RunCell(cmd.Context(), f.CellConfig)
}

func (f *cellFlags) readToken() (shards box.Shards, err error) {
	if f.Token, err = uplink.ReadToken(f.tokenFile); err != nil {
		return shards, cliutil.Usagef("--token-file: %w", err)
	}
	if _, shards, err = link.ParseToken(f.Token); err != nil {
		return shards, cliutil.Usagef("--token-file %s: %w: make one with 'oddci cell token A-B'", f.tokenFile, err)
	}
	wanted := shards
	if f.shards != "" {
		if err := wanted.UnmarshalText([]byte(f.shards)); err != nil {
			return shards, cliutil.Usagef("--shards: %w", err)
		}
	}
	if wanted != shards {
		return shards, cliutil.Usagef("--shards is %s, but the token is for %s: make one with 'oddci cell token %[1]s'", wanted, shards)
	}
	return shards, nil
}

func (f *cellFlags) initialize(cmd *cobra.Command) error {
	if err := daemon.InitCell(f.CellConfig); err != nil {
		return err
	}
	return cliutil.Print(cmd, map[string]string{"accounts": filepath.Join(f.Dir, station.AccountsFile)}, func(w io.Writer, files map[string]string) {
		fmt.Fprintf(w, "NATS servers include %s\n", files["accounts"])
	})
}

// runUntilEOF outlasts Ctrl-C, so that the emulation can still dismantle its instance.
func (f *cellFlags) runUntilEOF(cmd *cobra.Command, shards box.Shards) error {
	ctx, stop := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, cmd.InOrStdin())
		stop()
	}()
	f.Log = f.Log.Level(zerolog.WarnLevel).With().Stringer("cell", shards).Logger()
	f.Listening = func([]string) error { return nil }
	return daemon.RunCell(ctx, f.CellConfig)
}
