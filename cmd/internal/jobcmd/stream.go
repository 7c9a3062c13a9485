package jobcmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
)

// streams reports whether results are written while the job runs: to stdout, a pipe or a device.
func (o output) streams() bool { return o.stdout != nil || o.direct }

// stream writes a job's results in order as they finish, until it stops running. A file
// gets them under its partial name.
func (to destinations) stream(ctx context.Context, jobs backend.Jobs, job uuid.UUID, progress *cliutil.Progress) error {
	// A reader that leaves, such as head, must make a write fail and not kill the command.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	_, err := to.results.save(false, func(w io.Writer) error {
		if cliutil.IsTerminal(to.results.stdout) {
			w = belowProgress{w, progress}
		}
		return jobs.Results(ctx, job, backend.ResultOptions{Block: to.block, Follow: true}, w)
	})
	if err != nil {
		return fmt.Errorf("writing the results: %w", remote.Explain(err))
	}
	return nil
}

// belowProgress keeps results from running into the live line of a terminal.
type belowProgress struct {
	io.Writer
	progress *cliutil.Progress
}

func (b belowProgress) Write(p []byte) (int, error) {
	b.progress.Clear()
	return b.Writer.Write(p)
}

// startStream runs stream in the background, and returns a function that waits for it. The
// returned context ends if it fails. The stream itself outlasts ctx, for a job that is then cancelled.
func (to destinations) startStream(ctx context.Context, jobs backend.Jobs, job uuid.UUID, progress *cliutil.Progress) (_ context.Context, wait func() error, stop func()) {
	if !to.streamed {
		return ctx, func() error { return nil }, func() {}
	}
	streaming, stopStreaming := context.WithCancel(context.WithoutCancel(ctx))
	ctx, fail := context.WithCancelCause(ctx)
	ended := make(chan error, 1)
	go func() {
		err := to.stream(streaming, jobs, job, progress)
		if err != nil {
			fail(err)
		}
		ended <- err
	}()
	return ctx, func() error { return <-ended }, func() {
		stopStreaming()
		fail(nil)
	}
}
