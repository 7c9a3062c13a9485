package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/provider/client"
)

// Wait returns "wait", a member of "oddci job".
func Wait() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "wait ID", Short: "Follow a job until it stops running", Args: cobra.ExactArgs(1),
		Long: `Wait shows a job's progress, also across a restart of the station, and exits with
0 if the job is done and 1 if it failed or was cancelled. Ctrl-C leaves the job running.`,
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "give up, with exit code 3, if the job still runs by then (default: wait)")
	return remote.Command(cmd, remote.WithID(func(cmd *cobra.Command, station *client.Client, job uuid.UUID) error {
		ctx, progress := cmd.Context(), cliutil.NewProgress(cmd)
		if timeout > 0 {
			var stop context.CancelFunc
			ctx, stop = context.WithTimeout(ctx, timeout)
			defer stop()
		}
		status, err := follow(ctx, station, job, progress)
		progress.Clear()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
			return cliutil.Partialf("the job has not ended after %s: 'oddci job show' says why", timeout)
		} else if err != nil {
			return err
		}
		if err := cliutil.Print(cmd, status, printJob); err != nil || status.State == backend.Done {
			return err
		}
		return fmt.Errorf("the job %s with %s of %s done: 'oddci job resume' runs the rest", ended(status.State), comma(status.Done), count(status.Tasks, "task"))
	}))
}

func ended(state backend.State) string {
	if state == backend.Cancelled {
		return "was cancelled"
	}
	return string(state)
}

type saved struct {
	Job    uuid.UUID     `json:"job"`
	State  backend.State `json:"state"`
	Tasks  int64         `json:"tasks"`
	Done   int64         `json:"done"`
	Output string        `json:"output"`
}

// Results returns "results", a member of "oddci job".
func Results() *cobra.Command {
	var f outputFlags
	var block string
	var follows bool
	cmd := &cobra.Command{
		Use: "results ID [--block NAME] [-o FILE] [--out-dir DIR] [--follow]", Short: "Download the output of a job or of one block", Args: cobra.ExactArgs(1),
		Long: `Results downloads a job's output. If that is not complete, the finished results
go to FILE.partial, and the exit code is 3.

With --follow it writes them in input order as they finish, by default to stdout,
until the job stops. Ctrl-C leaves the job running.`,
	}
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&block, "block", "", "download the output of the block `NAME` (default: of the blocks without children)")
	cmd.Flags().BoolVar(&follows, "follow", false, "write results as they finish, until the job stops")
	return remote.Command(cmd, remote.WithID(func(cmd *cobra.Command, station *client.Client, job uuid.UUID) error {
		if follows && f.results+f.outDir == "" {
			f.results = "-"
		}
		to, err := f.destinations(cmd)
		if err != nil {
			return err
		}
		to.block, to.streamed = block, follows
		return saveResults(cmd, station, job, to)
	}))
}

func saveResults(cmd *cobra.Command, station *client.Client, job uuid.UUID, to destinations) error {
	spec, err := station.Spec(cmd.Context(), job)
	if err != nil {
		return err
	}
	if to.block != "" && !slices.ContainsFunc(spec.Blocks, func(b backend.BlockSpec) bool { return b.Name == to.block }) {
		return cliutil.Usagef("the job has no block %q: 'oddci job show' lists its blocks", to.block)
	}
	if err := checkOverlap(to.paths(), append(storedPaths(&spec), settingsPaths(cmd)...)); err != nil {
		return err
	}
	if to.streamed {
		if err := to.stream(cmd.Context(), station, job, cliutil.NewProgress(cmd)); err != nil {
			return err
		}
	}
	status, err := station.Status(cmd.Context(), job)
	if err != nil {
		return err
	}
	path, err := to.save(cmd.Context(), station, status)
	if err == nil {
		err = cliutil.Print(cmd, saved{job, status.State, status.Tasks, status.Done, path}, func(io.Writer, saved) {})
	}
	if err != nil || to.whole(status) {
		return err
	}
	hint := ""
	if others := otherBlocks(status); to.block == "" && len(others) > 0 {
		hint = "\n--block NAME gets the output of an earlier block: " + strings.Join(others[:min(len(others), backend.MaxListed)], ", ")
	}
	return cliutil.Partialf("the job's state is %s, with %s of %s done; finished results are in %s%s", status.State, comma(status.Done), count(status.Tasks, "task"), path, hint)
}

// Cancel returns "cancel", a member of "oddci job".
func Cancel() *cobra.Command {
	cmd := &cobra.Command{Use: "cancel ID", Short: "Stop a job, and keep its finished results", Args: cobra.ExactArgs(1)}
	return remote.Command(cmd, remote.WithID(func(cmd *cobra.Command, station *client.Client, job uuid.UUID) error {
		status, err := cancel(cmd.Context(), station, job)
		if err != nil {
			return err
		}
		return cliutil.Print(cmd, status, printJob)
	}))
}

// Delete returns "delete", a member of "oddci job".
func Delete() *cobra.Command {
	cmd := &cobra.Command{Use: "delete ID", Short: "Remove a job that is not running, with its results and uploads", Args: cobra.ExactArgs(1)}
	return remote.Command(cmd, remote.WithID(func(cmd *cobra.Command, station *client.Client, job uuid.UUID) error {
		if err := station.Delete(cmd.Context(), job); err != nil {
			return err
		}
		return printJobID(cmd, job, "Deleted ")
	}))
}
