package jobcmd

import (
	"cmp"
	"fmt"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/provider/client"
)

// List returns "list", a member of "oddci job".
func List() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the jobs, the oldest first", Args: cobra.NoArgs}
	return remote.Command(cmd, func(cmd *cobra.Command, station *client.Client, _ []string) error {
		all, err := station.List(cmd.Context())
		if err != nil {
			return err
		}
		return cliutil.Print(cmd, map[string][]backend.JobStatus{"jobs": append([]backend.JobStatus{}, all...)}, func(w io.Writer, _ map[string][]backend.JobStatus) {
			table := cliutil.NewTable(w, "JOB", "STATE", "DONE", "FAILED", "TASKS", "OWNER", "SUBMITTED", "NAME")
			defer table.Flush()
			for _, job := range all {
				table.Row(job.ID, job.State, job.Done, job.Failed, job.Tasks, job.Owner, job.Submitted, job.Name)
			}
		})
	})
}

// Show returns "show", a member of "oddci job".
func Show() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show a job's progress, why it waits, and its failures", Args: cobra.ExactArgs(1),
		Long: `Show gives each block's progress and what it waits for, failed tasks with their
stderr, and the boxes on the job's UseList and IgnoreList with the reasons.`,
	}
	return remote.Command(cmd, remote.WithID(func(cmd *cobra.Command, station *client.Client, job uuid.UUID) error {
		status, err := station.Status(cmd.Context(), job)
		if err != nil {
			return err
		}
		return cliutil.Print(cmd, status, func(w io.Writer, status backend.JobStatus) {
			printJob(w, status)
			printStandings(w, "UseList", status.UseList, len(status.UseList))
			printStandings(w, "IgnoreList", status.IgnoreList, status.Ignored)
		})
	}))
}

func printJob(w io.Writer, job backend.JobStatus) {
	table := cliutil.NewTable(w)
	table.Row("job", job.ID)
	table.Row("name", cmp.Or(job.Name, "-"))
	table.Row("owner", job.Owner)
	table.Row("state", job.State)
	table.Row("seed", strconv.FormatUint(job.Seed, 10))
	table.Row("submitted", job.Submitted)
	table.Row("tasks", fmt.Sprintf("%s of %s done (%s from the journal), %s failed, %s retried, %s lost with their box",
		comma(job.Done), comma(job.Tasks), comma(job.Resumed), comma(job.Failed), comma(job.Retried), comma(job.Lost)))
	table.Row("boxes", fmt.Sprintf("%s now, %s used", comma(job.Boxes), comma(job.BoxesUsed)))
	table.Row("time", fmt.Sprintf("%s, %s tasks a second", formatSeconds(job.MakespanSeconds), humanize.CommafWithDigits(job.TasksPerSecond, 1)))
	table.Row("results", humanize.IBytes(uint64(job.StoredBytes)))
	for _, instance := range job.Instances {
		table.Row("instance", instance)
	}
	table.Flush()

	fmt.Fprintln(w)
	table = cliutil.NewTable(w, "BLOCK", "STATE", "DONE", "RUNNING", "FAILED", "TASKS", "WAITS BECAUSE")
	for _, block := range job.Blocks {
		table.Row(block.Name, block.State, block.Done, block.Running, block.Failed, block.Tasks, block.Waits)
	}
	table.Flush()
	if job.Error != "" {
		fmt.Fprintln(w)
		printFailures(w, job, backend.MaxListed)
	}
}

func printStandings(w io.Writer, title string, boxes []backend.BoxStanding, total int) {
	if len(boxes) == 0 {
		return
	}
	if total > len(boxes) {
		title += fmt.Sprintf(" (%d of %s)", len(boxes), comma(total))
	}
	fmt.Fprintln(w)
	table := cliutil.NewTable(w, title, "REASON")
	defer table.Flush()
	for _, b := range boxes {
		table.Row(b.Box, b.Reason)
	}
}
