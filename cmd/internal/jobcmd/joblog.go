package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/provider/client"
)

var oneCell = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func cell(text string) string { return oneCell.Replace(cliutil.Visible(text)) }

// writeJobLog writes one tab-separated line per finished or failed task.
func writeJobLog(ctx context.Context, w io.Writer, jobs backend.Jobs, job uuid.UUID) error {
	fmt.Fprintln(w, "block\tfirst_record\trecords\tbox\tleased\telapsed_seconds\trun_seconds\tcpu_seconds\tpeak_memory\tinput_bytes\toutput_bytes\truns\texit_code\toutcome\ttask\tinput\tparams\tstderr")
	for task, err := range jobs.Log(ctx, job) {
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\t%s\t%.6f\t%.6f\t%.6f\t%d\t%d\t%d\t%d\t%d\t%s\t%d\t%s\t%s\t%s\n",
			task.Block, task.First+1, task.Records, task.Box, task.Leased.UTC().Format("2006-01-02T15:04:05.000Z"),
			task.Elapsed.Seconds(), task.WallTime.Seconds(), task.CPUTime.Seconds(),
			task.PeakMemory, task.InputBytes, task.OutputBytes, task.Runs, task.ExitCode, outcomeOf(&task), task.Task,
			cell(task.Input), cell(strings.Join(task.Params, " ")), cell(stderrOf(&task)))
	}
	return nil
}

func outcomeOf(task *backend.TaskRecord) string {
	switch {
	case task.Fault != "":
		return string(task.Fault)
	case task.Failed:
		return "failed"
	case task.Reused:
		return "reused"
	}
	return "done"
}

func stderrOf(task *backend.TaskRecord) string {
	if task.StderrDropped {
		return fmt.Sprintf("[not kept: the job has its %d MiB of stderr]", backend.MaxStderrBytes>>20)
	}
	return task.Stderr
}

// Log returns "log", a member of "oddci job".
func Log() *cobra.Command {
	var number int64
	var block string
	cmd := &cobra.Command{
		Use: "log ID [--task N]", Short: "List a job's finished and failed tasks, with their stderr", Args: cobra.ExactArgs(1),
		Long: `Log lists tasks block by block, in the order in which they ended. Under each it shows
the start and the end of what the task wrote to stderr. With --json it prints a line of
JSON for each task.`,
	}
	cmd.Flags().Int64Var(&number, "task", 0, "show only task `N` of each block, counted from 1 (default: all)")
	cmd.Flags().StringVar(&block, "block", "", "show only the tasks of the block `NAME` (default: all)")
	return remote.Command(cmd, remote.WithID(func(cmd *cobra.Command, station *client.Client, job uuid.UUID) error {
		if cmd.Flags().Changed("task") && number < 1 {
			return cliutil.Usagef("--task is %d: tasks are counted from 1", number)
		}
		found := false
		for task, err := range station.Log(cmd.Context(), job) {
			if err == nil && task.Matches(block, number) {
				found, err = true, cliutil.Print(cmd, &task, printTask)
			}
			if err != nil {
				return err
			}
		}
		if !found && (number != 0 || block != "") {
			return errors.New("no such task has ended: 'oddci job show' lists the job's blocks and how far they are")
		}
		return nil
	}))
}

func printTask(w io.Writer, task *backend.TaskRecord) {
	outcome, where := outcomeOf(task), "box "+task.Box.String()
	if task.ExitCode != 0 {
		outcome += fmt.Sprintf(" with exit status %d", task.ExitCode)
	}
	if task.Box == (box.ID{}) {
		where = "the station"
	}
	fmt.Fprintf(w, "block %s, task %d: %s, %s on %s\n", cliutil.Visible(task.Block), task.Task, cliutil.Visible(outcome), formatSeconds(task.WallTime.Seconds()), where)
	if task.Input != "" {
		fmt.Fprintln(w, "  input:", cell(task.Input))
	}
	if len(task.Params) > 0 {
		fmt.Fprintln(w, "  params:", cell(strings.Join(task.Params, " ")))
	}
	printStderr(w, stderrOf(task))
}
