package pnacmd

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/pna/boot"
)

// Boot runs the application managers of count boxes behind one tuner. Of several,
// each has a numbered directory in f.Dir.
func (f *Flags) Boot(cmd *cobra.Command, count int) error {
	checked, err := f.config(cmd)
	if err != nil {
		return err
	}
	if count > 1 && f.input != "" {
		return cliutil.Usagef("--input runs one task on one box: drop --count")
	}
	running, ctx := errgroup.WithContext(cmd.Context())
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := f.tune(ctx, false)
	if err != nil {
		return err
	}
	defer stream.Close()

	managers, feeds := make([]*boot.Manager, count), make([]*io.PipeWriter, count)
	for i := range count {
		config := boot.Config{Trust: checked.Trust, Dir: f.Dir, Once: f.input != "", Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), Log: checked.Log}
		config.OnIdle = pageOutCode
		if count > 1 {
			config.Dir, config.Log = filepath.Join(f.Dir, strconv.Itoa(i+1)), config.Log.With().Int("stb", i+1).Logger()
		}
		if info, err := os.Stat(f.tuner); err == nil && info.Mode().IsRegular() {
			config.Recording = f.tuner
		}
		config.Args = f.agentArgs(config.Dir)
		if verbose, _ := cmd.Flags().GetBool(cliutil.FlagVerbose); verbose {
			config.Args = append(config.Args, "--"+cliutil.FlagVerbose)
		}
		tuner, feed := io.Pipe()
		managers[i], feeds[i] = boot.New(config), feed
		running.Go(func() error {
			defer tuner.Close()
			return managers[i].Run(ctx, tuner)
		})
	}
	obeySignals(ctx, func(paused bool) {
		for _, manager := range managers {
			manager.Pause(paused)
		}
	})
	go split(stream, feeds)

	err = running.Wait()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return errors.New("the agent failed, as it says above")
	}
	if f.input != "" && cmd.Context().Err() != nil {
		return errInterrupted
	}
	return err
}

// split copies the stream to every feed, and then ends them as it ended.
func split(stream io.Reader, feeds []*io.PipeWriter) {
	writers := make([]io.Writer, len(feeds))
	for i, feed := range feeds {
		writers[i] = feed
	}
	_, err := io.Copy(io.MultiWriter(writers...), stream)
	for _, feed := range feeds {
		feed.CloseWithError(err)
	}
}
