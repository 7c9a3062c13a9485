package jobcmd

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/emulator/boxlist"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/pna/dve"
	"github.com/oddci/oddci/station/emulated"
)

const (
	// Shared connections carry far more heartbeats than real boxes' sockets would. A job
	// keeps the station's default, since its tasks need the same cores.
	provisionHeartbeatRate = 700_000

	maxWorkers = 1024
	// Under --bitrate max the stream is timed at this rate, and paced at it while no box is loading.
	unpacedBitrate = 4_000_000
)

// emulationFlags set up the station and the audience in this process.
type emulationFlags struct {
	audience, heartbeatRate, workers, cells units.Count
	bitrate                                 bitrate
	parity, loss, churn                     units.Share
	behaviour                               behaviourFlags
	agents                                  []string
	record, nats, dir, boxes                string
	seed                                    uint64

	flags *pflag.FlagSet
}

func (f *emulationFlags) register(all *pflag.FlagSet, heartbeatRate units.Count) {
	flags := pflag.NewFlagSet("emulation", pflag.ContinueOnError)
	f.flags, flags.SortFlags = flags, false
	defer all.AddFlagSet(flags)
	f.bitrate.Count, f.heartbeatRate, f.workers = controller.DefaultBitrate, heartbeatRate, units.Count(runtime.GOMAXPROCS(0))
	flags.Var(&f.audience, "audience", "emulated boxes that are tuned in (default: twice the size)")
	flags.StringVar(&f.boxes, "boxes", "", "a CSV `FILE` of the emulated boxes and their attributes")
	flags.Var(&f.bitrate, "bitrate", "of the carousel in bit/s, or max to send images as fast as they are read")
	flags.Var(&f.parity, "fec", "add this share of Reed-Solomon parity to images and agents")
	flags.StringArrayVar(&f.agents, "agent", nil, "broadcast this `PROGRAM` as the agent, and signal it as AUTOSTART")
	flags.StringVar(&f.record, "record", "", "save the transport stream to `FILE`, and the station's public key to FILE.pub")
	flags.StringVar(&f.nats, "nats", "", "use the NATS server at `URL`, which needs JetStream, in place of the embedded one")
	flags.StringVar(&f.dir, "dir", "", "keep the station's state in `DIR`, so that the same command resumes an unfinished job")
	flags.Uint64Var(&f.seed, "seed", 1, "of the emulated boxes' ids, attributes, timers and losses")
	flags.Var(&f.loss, "loss", "the share of packets that tuners lose")
	flags.Var(&f.churn, "churn", "the share of the audience that switches off, and on, per minute")
	f.behaviour.register(flags)
	flags.Var(&f.heartbeatRate, "heartbeat-rate", "of the whole audience, per second")
	flags.Var(&f.workers, "workers", "real sandboxes that the emulated boxes share")
	flags.Var(&f.cells, "cells", "split the audience over so many cells, each a process with its own NATS server")
}

// paths lists what an emulation writes.
func (f *emulationFlags) paths() (written []writtenPath) {
	if f.record != "" {
		written = append(written, writtenPath{f.record, "--record"}, writtenPath{f.record + ".pub", "--record"})
	}
	if f.dir != "" {
		written = append(written, writtenPath{filepath.Join(f.dir, "station.pub"), "--dir"})
	}
	return written
}

// need is what some work asks of an audience.
type need struct {
	image   box.Image
	require box.Requirements
	memory  int64 // of a task, which require includes
	boxes   int   // the fewest with which it can go ahead
}

// config checks the flags, and lays out an emulation for work of the given size.
func (f *emulationFlags) config(cmd *cobra.Command, size int, needs []need) (config emulated.Config, err error) {
	if err := f.check(cmd); err != nil {
		return config, err
	}
	native := false
	for _, n := range needs {
		_, ok := n.image.Programs[box.Linux(runtime.GOARCH)]
		native = native || ok
	}
	if err := dve.NativeSupport(); native && err != nil {
		return config, cliutil.Usagef("this machine cannot run native images: %w; use a WASI image", err)
	}
	if config.Audience.Population, err = f.population(cmd, size, native); err != nil {
		return config, err
	}
	if f.boxes == "" && shortfall(&config.Audience.Population, needs) != nil {
		keepLargeModels(&config.Audience.Population, needs, native)
	}
	config.Audience.Loss, config.Audience.Churn = float64(f.loss), float64(f.churn)
	config.Audience.Conduct = f.behaviour.Conduct
	config.Unpaced = f.bitrate.unpaced
	config.Cells, config.Oddci = int(f.cells), ownCommand(cmd)

	s := &config.Station
	s.Dir, s.NATS, s.Log = f.dir, f.nats, cliutil.Logger(cmd)
	s.Sandbox = dve.Options{Workers: int(f.workers), AllowNative: native}
	s.Backend.Seed = f.seed
	s.Controller = controller.Config{Bitrate: int64(f.bitrate.Count), Parity: float64(f.parity), HeartbeatRate: float64(f.heartbeatRate)}
	if s.Controller.Agents, err = images.LoadAgents(cmd.Context(), f.agents); err != nil {
		return config, cliutil.Usagef("%w", err)
	}
	return config, nil
}

// ownCommand runs this program again, without the settings that are meant for this command.
func ownCommand(cmd *cobra.Command) func(args ...string) *exec.Cmd {
	return func(args ...string) *exec.Cmd {
		path, err := os.Executable()
		command := &exec.Cmd{Path: path, Args: append(os.Args[:1:1], args...), Err: err, Stderr: cmd.ErrOrStderr()}
		command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "ODDCI_") })
		return command
	}
}

func (f *emulationFlags) check(cmd *cobra.Command) error {
	if err := controller.CheckBitrate(int64(f.bitrate.Count)); err != nil {
		return cliutil.Usagef("--bitrate: %w, or max", err)
	}
	switch {
	case cmd.Flags().Changed("audience") && f.audience == 0:
		return cliutil.Usagef("--audience is 0: give at least 1")
	case f.heartbeatRate == 0:
		return cliutil.Usagef("--heartbeat-rate is 0: give at least 1")
	case f.workers == 0 || f.workers > maxWorkers:
		return cliutil.Usagef("--workers is %d: give 1 to %d", f.workers, maxWorkers)
	case f.cells > box.ShardCount:
		return cliutil.Usagef("--cells is %d: give at most %d, one for each shard", f.cells, box.ShardCount)
	case f.cells > 0 && f.nats != "":
		return cliutil.Usagef("--cells starts NATS servers of its own: leave out --nats")
	case f.loss == 1:
		return cliutil.Usagef("--loss 1 loses every packet: give a share such as 0.01, which is 1%%")
	}
	return nil
}

func (f *emulationFlags) population(cmd *cobra.Command, size int, native bool) (emulator.Population, error) {
	p := emulator.Population{Seed: f.seed}
	if f.boxes != "" {
		listed, err := boxlist.Load(f.boxes, cmd.InOrStdin())
		if err != nil {
			return p, cliutil.Usagef("--boxes: %w", err)
		}
		p.Boxes = boxlist.Attributes(listed)
	}
	audience := cmp.Or(int64(f.audience), int64(len(p.Boxes)), 2*int64(size))
	if audience > emulator.MaxSize {
		return p, cliutil.Usagef("an audience of %s is more than the %s that one process emulates: lower --size or --audience",
			comma(audience), comma(emulator.MaxSize))
	}
	p.Size = int(audience)
	if native && p.Boxes == nil {
		p.Boxes = emulator.Models(true)
	}
	return p, nil
}

// keepLargeModels draws the audience from the models that have the memory for every task, if any has.
func keepLargeModels(p *emulator.Population, needs []need, native bool) {
	var memory int64
	for _, n := range needs {
		memory = max(memory, n.memory)
	}
	tooSmall := func(a *box.Attributes) bool { return a.Numbers[box.Memory]*(1<<20) < float64(memory) }
	if models := slices.DeleteFunc(emulator.Models(native), tooSmall); memory > 0 && len(models) > 0 {
		p.Boxes = models
	}
}

// shortfall says why an audience can never give some work its boxes.
func shortfall(p *emulator.Population, needs []need) error {
	for _, n := range needs {
		if n.boxes > p.Size {
			return cliutil.Partialf("asked for %s, but the audience has %s: lower --size or raise --audience", count(n.boxes, "box"), comma(p.Size))
		}
		if suitable := p.Suitable(n.image, n.require); suitable < n.boxes {
			test, fix := "can run the image", "build it for WASI"
			if len(n.require) > 0 {
				test, fix = "meet '"+n.require.String()+"' and "+test, "loosen --require"
			}
			if n.memory > 0 {
				fix = "lower --task-memory, list larger boxes with --boxes, " + fix
			}
			return cliutil.Partialf("asked for %s, but only %s of the audience's %s %s: %s, lower --size or raise --audience",
				count(n.boxes, "box"), comma(suitable), comma(p.Size), test, fix)
		}
	}
	return nil
}

// bitrate is a rate, or max.
type bitrate struct {
	units.Count
	unpaced bool
}

func (b *bitrate) Set(text string) error {
	b.unpaced = strings.EqualFold(text, "max")
	if b.unpaced {
		b.Count = unpacedBitrate
		return nil
	}
	return b.Count.Set(text)
}
