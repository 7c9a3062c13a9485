package jobcmd

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator/estimate"
	"github.com/oddci/oddci/internal/units"
)

type plan struct {
	estimate.Estimate
	Paper estimate.Estimate `json:"paper"`
}

// Plan returns the plan command.
func Plan() *cobra.Command {
	job := estimate.Job{Bitrate: controller.DefaultBitrate, DirectRate: 150_000}
	var taskBytes int64
	cmd := &cobra.Command{
		Use:   "plan --image-size B --tasks N --task-time D --size N",
		Short: "Compute a job's wakeup time, makespan and efficiency",
		Long: `Plan computes how a job of equal tasks would fare on equal boxes, beside
equations 1 and 2 of the OddCI paper. It runs nothing.

Suitability is a task's run time over the time that its bytes take on the direct
channel. Efficiency is the share of the boxes' time that goes into tasks.`,
		Example: "  oddci plan --image-size 10MB --bitrate 1M --direct-rate 150k --tasks 1e8 --task-bytes 1kB --task-time 1m --size 1e6",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if min(job.Bitrate, job.DirectRate, job.Tasks, job.Size, int64(job.TaskTime)) <= 0 {
				return cliutil.Usagef("--bitrate, --direct-rate, --tasks, --task-time and --size must all be above 0")
			}
			if !cmd.Flags().Changed("result-bytes") {
				job.ResultBytes = taskBytes / 2
			}
			job.InputBytes = taskBytes - job.ResultBytes
			switch {
			case job.InputBytes < 0:
				return cliutil.Usagef("--result-bytes is a part of --task-bytes: raise that to input and result together")
			case max(job.InputBytes, job.ResultBytes) > box.MaxPayload:
				return cliutil.Usagef("a task's input and its result may have %s each: plan more and smaller tasks", humanize.IBytes(box.MaxPayload))
			case job.RoundTrip < 0:
				return cliutil.Usagef("--round-trip must not be below 0")
			}
			return cliutil.Print(cmd, plan{job.Ours(), job.Paper()}, printPlan)
		},
	}
	flags := cmd.Flags()
	flags.Var((*units.Capacity)(&job.ImageBytes), "image-size", "of program and common data, compressed")
	flags.Var((*units.Count)(&job.Bitrate), "bitrate", "of the carousel, in bit/s")
	flags.Var((*units.Count)(&job.DirectRate), "direct-rate", "of each box's direct channel, in bit/s")
	flags.Var((*units.Count)(&job.Tasks), "tasks", "number of tasks")
	flags.Var((*units.Bytes)(&taskBytes), "task-bytes", "of one task's input and result together")
	flags.Var((*units.Bytes)(&job.ResultBytes), "result-bytes", "the result's part of --task-bytes; half unless given")
	flags.DurationVar(&job.RoundTrip, "round-trip", 0, "of the direct channel")
	flags.DurationVar(&job.TaskTime, "task-time", 0, "that one task takes on a box")
	flags.Var((*units.Count)(&job.Size), "size", "number of boxes")
	for _, name := range []string{"image-size", "tasks", "task-time", "size"} {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
	return cmd
}

func printPlan(w io.Writer, p plan) {
	suitability := "infinite"
	if p.Suitability != nil {
		suitability = humanize.CommafWithDigits(*p.Suitability, 2)
	}
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "computed\tthis system\tthe paper\n")
	fmt.Fprintf(table, "wakeup\t%s\t%s\n", formatSeconds(p.WakeupSeconds), formatSeconds(p.Paper.WakeupSeconds))
	fmt.Fprintf(table, "makespan\t%s\t%s\n", formatSeconds(p.MakespanSeconds), formatSeconds(p.Paper.MakespanSeconds))
	fmt.Fprintf(table, "efficiency\t%.1f%%\t%.1f%%\n", 100*p.Efficiency, 100*p.Paper.Efficiency)
	fmt.Fprintf(table, "suitability\t%s\t%[1]s\n", suitability)
	table.Flush()
}

// formatSeconds writes seconds as people say them.
func formatSeconds(seconds float64) string {
	const day = 24 * 60 * 60
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 2*day:
		return (time.Duration(seconds) * time.Second).String()
	}
	return humanize.CommafWithDigits(seconds/day, 1) + " days"
}
