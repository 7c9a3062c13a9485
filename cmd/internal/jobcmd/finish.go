package jobcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/pack"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/provider"
)

const (
	showEvery     = 200 * time.Millisecond
	cancelTimeout = 30 * time.Second
	submitTimeout = 5 * time.Minute
	shownFailures = 5
)

type runSummary struct {
	Job             uuid.UUID             `json:"job"`
	State           backend.State         `json:"state"`
	Seed            uint64                `json:"seed"`
	Emulated        bool                  `json:"emulated"`
	Tasks           int64                 `json:"tasks"`
	Failed          int64                 `json:"failed"`
	Resumed         int64                 `json:"resumed"`
	BoxesUsed       int                   `json:"boxes_used"`
	MakespanSeconds float64               `json:"makespan_seconds"`
	TasksPerSecond  float64               `json:"tasks_per_second"`
	Output          string                `json:"output"`
	Failures        []backend.Failure     `json:"failures,omitempty"`
	Ignored         int                   `json:"ignored"`
	IgnoreList      []backend.BoxStanding `json:"ignore_list,omitempty"`
}

// finish waits for a job, or cancels it when ctx ends, and saves what it has done.
func finish(ctx context.Context, cmd *cobra.Command, target *targetStation, job uuid.UUID, progress *cliutil.Progress, to destinations) error {
	to.streamed = to.results.streams()
	ctx, awaitStream, stopStream := to.startStream(ctx, target, job, progress)
	defer stopStream()
	status, stopped := follow(ctx, target, job, progress)
	progress.Clear()
	if ctx.Err() != nil {
		stopped = explain(cmd, context.Cause(ctx))
	} else if stopped != nil && target.server != nil {
		return fmt.Errorf("%w\nThat does not stop the job", remote.Explain(stopped))
	}
	if stopped != nil {
		ctx = context.WithoutCancel(ctx)
		var err error
		if status, err = cancel(ctx, target, job); err != nil {
			return fmt.Errorf("%w, and the job may still be running: %w", stopped, err)
		}
	}
	if target.server == nil { // a download may take long, and the station keeps the results
		ctx = context.WithoutCancel(ctx)
	}
	defer context.AfterFunc(ctx, stopStream)()
	if err := awaitStream(); err != nil {
		return err
	}
	path, err := to.save(ctx, target, status)
	if err != nil {
		return err
	}
	result := runSummary{
		job, status.State, status.Seed, target.emulated(ctx), status.Tasks, status.Failed, status.Resumed,
		status.BoxesUsed, status.MakespanSeconds, status.TasksPerSecond, path, status.Failures, status.Ignored, status.IgnoreList,
	}
	// The summary goes to stderr, since stdout may hold the results.
	if err := cliutil.Print(cmd, result, func(io.Writer, runSummary) {}); err != nil {
		return err
	}
	printFiles(cmd.ErrOrStderr(), status, to.flags.outDir)
	if status.State == backend.Done {
		printSummary(cmd.ErrOrStderr(), result)
		return nil
	}
	printFailures(cmd.ErrOrStderr(), status, shownFailures)
	if stopped == nil {
		stopped = errors.New("the job " + ended(status.State))
	}
	return fmt.Errorf("%w with %s of %s done; finished results are in %s", stopped, comma(status.Done), count(status.Tasks, "task"), path)
}

func cancel(ctx context.Context, jobs backend.Jobs, job uuid.UUID) (backend.JobStatus, error) {
	ctx, stop := context.WithTimeoutCause(ctx, cancelTimeout, errors.New("the station does not answer"))
	defer stop()
	if err := jobs.Cancel(ctx, job); err != nil {
		return backend.JobStatus{}, cmp.Or(context.Cause(ctx), err)
	}
	return jobs.Wait(ctx, job)
}

// follow shows a job's progress until it stops running.
func follow(ctx context.Context, api provider.API, job uuid.UUID, progress *cliutil.Progress) (backend.JobStatus, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var last backend.JobStatus
	ended := make(chan error, 1)
	go func() {
		var err error
		last, err = api.Wait(ctx, job)
		ended <- err
	}()
	for reported := false; ; {
		select {
		case err := <-ended:
			return last, err
		case <-time.After(showEvery):
		}
		status, err := api.Status(ctx, job)
		if err != nil {
			return status, err
		}
		if status.Error != "" && !reported {
			reported = true
			progress.Say("%s. The rest goes on.", cliutil.Visible(status.Error))
		}
		progress.Show(status.Done, status.Tasks, "%s", describeProgress(status))
	}
}

func describeProgress(status backend.JobStatus) string {
	line := fmt.Sprintf("%s of %s done on %s", comma(status.Done), count(status.Tasks, "task"), count(status.Boxes, "box"))
	if status.Failed > 0 {
		line += ", " + comma(status.Failed) + " failed"
	}
	for _, block := range status.Blocks {
		if status.Running == 0 && block.State == backend.Running && block.Waits != "" {
			return line + ": " + cliutil.Visible(block.Waits)
		}
	}
	return line
}

func printSummary(w io.Writer, r runSummary) {
	boxes, resumed := "box", ""
	if r.Emulated {
		boxes = "emulated box"
	}
	if r.Resumed > 0 {
		resumed = " (" + comma(r.Resumed) + " from the journal)"
	}
	rate := ""
	if r.TasksPerSecond >= 1 {
		rate = ", " + comma(int64(r.TasksPerSecond)) + " a second"
	}
	fmt.Fprintf(w, "Done: %s%s on %s in %s%s. Results are in %s.\n",
		count(r.Tasks, "task"), resumed, count(r.BoxesUsed, boxes), formatSeconds(r.MakespanSeconds), rate, r.Output)
	fmt.Fprintf(w, "Its seed was %d, for --task-seed.\n", r.Seed)
	if r.Ignored > 0 {
		fmt.Fprintf(w, "On the IgnoreList: %s, such as %s (%s).\n", count(r.Ignored, "box"), r.IgnoreList[0].Box, cliutil.Visible(r.IgnoreList[0].Reason))
	}
}

func printFiles(w io.Writer, status backend.JobStatus, outDir string) {
	switch {
	case status.WithFiles > 0 && outDir == "":
		fmt.Fprintf(w, "%s wrote output files, which only --out-dir DIR saves.\n", count(status.WithFiles, "task"))
	case outDir != "":
		fmt.Fprintf(w, "%s has the output files of %s.\n", outDir, count(status.WithFiles, "task"))
	}
}

func printFailures(w io.Writer, status backend.JobStatus, most int) {
	if len(status.Failures) == 0 && status.Error != "" {
		fmt.Fprintln(w, cliutil.Visible(status.Error))
	}
	shown := status.Failures[:min(len(status.Failures), most)]
	for _, failure := range shown {
		fmt.Fprintln(w, "Failed:", cliutil.Visible(failure.String()))
		if failure.Excerpt != "" {
			fmt.Fprintf(w, "  input: %q\n", failure.Excerpt)
		}
		printStderr(w, failure.Stderr)
	}
	if more := status.Failed - int64(len(shown)); more > 0 {
		fmt.Fprintf(w, "%s failed too; --joblog lists them all.\n", count(more, "other task"))
	}
}

func printStderr(w io.Writer, stderr string) {
	for line := range strings.Lines(cliutil.Visible(stderr)) {
		fmt.Fprintln(w, "  stderr:", strings.TrimSuffix(line, "\n"))
	}
	if advice := pack.Advice(stderr); advice != "" {
		fmt.Fprintln(w, " ", advice)
	}
}
