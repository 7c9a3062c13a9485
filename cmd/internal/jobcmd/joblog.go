package jobcmd

import (
	"context"
	"fmt"
	"io"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
)

// writeJobLog writes one tab-separated line per finished or failed task.
func writeJobLog(ctx context.Context, w io.Writer, jobs backend.Jobs, job uuid.UUID) error {
	fmt.Fprintln(w, "block\tfirst_record\trecords\tbox\tleased\telapsed_seconds\trun_seconds\tcpu_seconds\tpeak_memory\tinput_bytes\toutput_bytes\truns\texit_code\toutcome")
	for task, err := range jobs.Log(ctx, job) {
		if err != nil {
			return err
		}
		outcome := "done"
		switch {
		case task.Fault != "":
			outcome = string(task.Fault)
		case task.Failed:
			outcome = "failed"
		case task.Reused:
			outcome = "reused"
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\t%s\t%.6f\t%.6f\t%.6f\t%d\t%d\t%d\t%d\t%d\t%s\n",
			task.Block, task.First+1, task.Records, task.Box, task.Leased.UTC().Format("2006-01-02T15:04:05.000Z"),
			task.Elapsed.Seconds(), task.WallTime.Seconds(), task.CPUTime.Seconds(),
			task.PeakMemory, task.InputBytes, task.OutputBytes, task.Runs, task.ExitCode, outcome)
	}
	return nil
}
