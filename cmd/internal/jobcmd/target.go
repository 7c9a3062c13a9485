package jobcmd

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/tempdir"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/station/emulated"
)

// targetStation is the station that a command works with.
type targetStation struct {
	provider.API
	server    *remote.Flags      // nil unless it runs elsewhere
	audience  *emulator.Audience // nil unless it is emulated in this process
	received  func() int64       // by the centre's NATS server; nil without cells
	dir       string             // of its state
	temporary *tempdir.Dir       // dir, unless the user named it or is told of it
	closers   []func() error
}

// connect returns the running station that --server names.
func (f *emulationFlags) connect(cmd *cobra.Command, server *remote.Flags) (target *targetStation, err error) {
	f.flags.VisitAll(func(flag *pflag.Flag) {
		if cliutil.Typed(cmd, flag.Name) {
			err = cliutil.Usagef("--%s sets up an emulation, and --server names a running station: set that up with 'oddci serve', or give --server '' to emulate", flag.Name)
		}
	})
	if err != nil {
		return nil, err
	}
	station, err := server.Connect(cmd)
	return &targetStation{API: station, server: server}, err
}

// emulated reports whether any of the audience is.
func (target *targetStation) emulated(ctx context.Context) bool {
	overview, _ := target.Overview(ctx) // it is only for show
	return target.audience != nil || overview.Emulated > 0
}

// open starts an emulation that can meet the needs. The context that it returns
// also ends, with the cause, if the station breaks.
func (f *emulationFlags) open(cmd *cobra.Command, size int, needs []need) (context.Context, *targetStation, error) {
	config, err := f.config(cmd, size, needs)
	if err != nil {
		return nil, nil, err
	}
	if err := shortfall(&config.Audience.Population, needs); err != nil {
		return nil, nil, err
	}
	target := &targetStation{dir: f.dir}
	ctx, fail := context.WithCancelCause(cmd.Context())
	if err := target.emulate(ctx, config, f.record, fail); err != nil {
		fail(err)
		return nil, nil, errors.Join(err, target.close())
	}
	return ctx, target, nil
}

func (target *targetStation) emulate(ctx context.Context, config emulated.Config, record string, fail func(error)) (err error) {
	if record != "" {
		file, err := os.Create(record)
		if err != nil {
			return cliutil.Usagef("--record: %w: choose a place that you can write to", err)
		}
		target.closers = append(target.closers, file.Close)
		config.Record, config.TrustFile = file, record+".pub"
	}
	if target.dir != "" {
		err = os.MkdirAll(target.dir, 0o700)
	} else if target.temporary, err = tempdir.Make("", "state"); err == nil {
		target.dir = target.temporary.Path
	}
	if err != nil {
		return cliutil.Usagef("the state directory: %w: give --dir a place that you can write to", err)
	}
	config.Station.Dir = target.dir
	running, err := emulated.Start(ctx, config, fail)
	if errors.Is(err, controller.ErrOccupied) {
		return cliutil.Usagef("%w: reach it with --server, or choose another --dir or --nats", controller.ErrOccupied)
	} else if err != nil {
		return err
	}
	target.API, target.audience = running.Provider, running.Audience
	if config.Cells > 0 {
		target.received = running.Received
	}
	target.closers = append(target.closers, running.Close)
	return nil
}

// keep leaves the state for the user to resume from.
func (target *targetStation) keep() (err error) {
	if target.temporary != nil {
		err, target.temporary = target.temporary.Keep(), nil
	}
	return err
}

func (target *targetStation) close() (err error) {
	for _, closer := range slices.Backward(target.closers) {
		err = errors.Join(err, closer())
	}
	if target.temporary != nil {
		err = errors.Join(err, target.temporary.Remove())
	}
	return err
}

// errInterrupted is the end of a command after Ctrl-C.
var errInterrupted = errors.New("interrupted")

// explain replaces the error of a context that ended with the reason, and adds
// the next step to a station's.
func explain(cmd *cobra.Command, err error) error {
	if err != nil && cmd.Context().Err() != nil {
		return errInterrupted
	}
	return remote.Explain(err)
}
