package pnacmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/pna"
	"github.com/oddci/oddci/pna/boot"
)

// A manager whose box is paused sends no signal.
const managerPatience = 2 * time.Second

var errInterrupted = errors.New("interrupted before the task was done")

func (f *Flags) runAgent(cmd *cobra.Command, isManaged bool) (err error) {
	config, err := f.config(cmd)
	if err != nil {
		return err
	}
	config.OnIdle = pageOutCode
	ctx, stop := context.WithCancelCause(cmd.Context())
	defer stop(nil)
	stream, err := f.tune(ctx, isManaged)
	if err != nil {
		return err
	}
	defer stream.Close()
	agent, err := pna.Open(config)
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	defer func() { err = errors.Join(err, agent.Close()) }()

	if !isManaged {
		obeySignals(ctx, agent.Pause)
	} else if err := awaitManager(ctx, agent); err != nil {
		return err
	}
	if f.input == "" {
		return agent.Run(ctx, stream)
	}

	ran := make(chan error, 1)
	go func() {
		err := agent.Run(ctx, stream)
		stop(err)
		ran <- err
	}()
	err = runTask(ctx, cmd, agent, f.input)
	stop(nil)
	if err != nil && cmd.Context().Err() != nil {
		err = errInterrupted
	}
	return cmp.Or(<-ran, err)
}

// awaitManager pauses the agent, and waits a moment for the manager to start it. A recording
// comes at full speed, so an agent that read it while paused would miss its image.
func awaitManager(ctx context.Context, agent *pna.Box) error {
	signalled, heard := context.WithTimeout(ctx, managerPatience)
	defer heard()
	obeySignals(ctx, func(paused bool) {
		agent.Pause(paused)
		heard()
	})
	agent.Pause(true)
	if err := boot.Ready(); err != nil {
		return err
	}
	<-signalled.Done()
	return nil
}

func runTask(ctx context.Context, cmd *cobra.Command, agent *pna.Box, input string) error {
	file, err := os.Open(input)
	if err != nil {
		return err
	}
	defer file.Close()
	outcome, err := agent.RunTask(ctx, box.Task{Stdin: file, Stdout: cmd.OutOrStdout()})
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.ErrOrStderr(), cliutil.Visible(string(outcome.Stderr)))
	if outcome.Failed() {
		return fmt.Errorf("the task failed: %s", outcome.Cause())
	}
	log := cliutil.Logger(cmd)
	log.Info().Msgf("task: done in %.3f s", outcome.WallTime.Seconds())
	return nil
}
