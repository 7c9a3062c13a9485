package jobcmd

import (
	"errors"
	"math/rand/v2"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux/tsio"
)

type fleetFlags struct {
	emulationFlags
	tuner, trust, tokenFile string
	loop, native            bool
}

// Fleet returns oddci emulate fleet.
func Fleet() *cobra.Command {
	var f fleetFlags
	cmd := &cobra.Command{
		Use:   "fleet",
		Short: "Attach a large emulated audience to a running station",
		Long: `Fleet tunes emulated boxes to a station's stream, and keeps them on until it is
stopped. Each runs the real monitor; they share four tuners, four connections and a
pool of real sandboxes. The station's fleet.token admits them, as emulated boxes only.`,
		Example: `  oddci emulate fleet --tuner udp://239.1.1.1:1234 --trust state/station.pub --token-file state/fleet.token --audience 1e5`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags, emulation := cmd.Flags(), pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&f.tuner, "tuner", "", "the transport stream's `ADDRESS`: a file, -, a tuner or a URL such as udp://HOST:PORT")
	flags.BoolVar(&f.loop, "loop", false, "play a file over and over")
	flags.StringVar(&f.trust, "trust", "", "the `FILE` of the station's public key")
	flags.StringVar(&f.tokenFile, "token-file", "", "the station's fleet.token `FILE`")
	f.register(emulation, controller.DefaultHeartbeatRate)
	flags.Var(&f.audience, "audience", "emulated boxes that are tuned in (default: those of --boxes)")
	for _, name := range []string{"boxes", "loss", "churn", "liars", "speeds", "in-use", "workers"} {
		flags.AddFlag(emulation.Lookup(name))
	}
	flags.Uint64Var(&f.seed, "seed", 0, "of the boxes' ids, attributes, timers and losses (default: a new one, so that fleets differ)")
	flags.BoolVar(&f.native, "allow-native", false, "give every box this machine's architecture, and run Linux executables too")
	for _, name := range []string{"tuner", "trust", "token-file"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	cmd.MarkFlagsOneRequired("audience", "boxes")
	return cmd
}

func (f *fleetFlags) run(cmd *cobra.Command) error {
	config, err := f.audienceConfig(cmd)
	if err != nil {
		return err
	}
	token, err := uplink.ReadToken(f.tokenFile)
	if err != nil {
		return cliutil.Usagef("--token-file: %w", err)
	}
	stream, err := tuner.Tune(cmd.Context(), f.tuner, tsio.TuneConfig{Loop: f.loop, LogSilence: true})
	if err != nil {
		return cliutil.Usagef("--tuner: %w", err)
	}
	defer stream.Close()
	if config.Sandbox, err = dve.NewPool(dve.Options{Workers: config.Workers, AllowNative: f.native}); err != nil {
		return err
	}
	defer config.Sandbox.Close()
	err = emulator.Fleet(cmd.Context(), config, stream, token)
	if errors.Is(err, emulator.ErrRefused) {
		return cliutil.Usagef("%w: give --token-file its fleet.token", err)
	}
	return err
}

func (f *fleetFlags) audienceConfig(cmd *cobra.Command) (config emulator.Config, err error) {
	if err := f.check(cmd); err != nil {
		return config, err
	}
	if err := dve.NativeSupport(); f.native && err != nil {
		return config, cliutil.Usagef("--allow-native: %w", err)
	}
	if !cmd.Flags().Changed("seed") {
		f.seed = rand.Uint64()
	}
	config = emulator.Config{
		Conduct: f.behaviour.Conduct, Loss: float64(f.loss), Churn: float64(f.churn), Workers: int(f.workers), Log: cliutil.Logger(cmd),
	}
	if config.Trust, err = keys.ReadPublic(f.trust); err != nil {
		return config, cliutil.Usagef("--trust: %w: give root.pub or station.pub", err)
	}
	config.Population, err = f.population(cmd, 0, f.native)
	return config, err
}
