package jobcmd

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend/jobfile"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

type report struct {
	Name    string  `json:"name"`
	Blocks  []block `json:"blocks"`
	Drawing string  `json:"drawing,omitempty"`
}

type block struct {
	Name     string   `json:"name"`
	Priority float64  `json:"priority"`
	After    []string `json:"after,omitempty"`
	HasTasks bool     `json:"has_tasks"`
	parents  []int
}

// Check returns "check", a member of "oddci job".
func Check() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a job file, and print or draw its blocks",
		Long: `Check reads a job file and looks for the files that it names. It builds and runs nothing.
It prints the blocks with their priorities; the higher runs first. A fault gets exit status 2 and its line.`,
		Example: `  oddci job check examples/wordcount/job.yaml
  oddci job check job.yaml --draw dot | dot -Tsvg > job.svg`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			draw, known := drawers[strings.ToLower(format)]
			if !known && format != "" {
				return cliutil.Usagef("cannot draw %q: choose mermaid or dot", format)
			}
			file, err := jobfile.Read(args[0])
			if err == nil {
				err = file.Check()
			}
			if err != nil {
				return cliutil.Usagef("%w", err)
			}
			result := describe(file)
			if known {
				result.Drawing = draw(result.Blocks)
			}
			return cliutil.Print(cmd, result, printReport)
		},
	}
	cmd.Flags().StringVar(&format, "draw", "", "print the graph in `FORMAT`: mermaid or dot")
	return cmd
}

func describe(file *jobfile.File) report {
	result := report{Name: file.Spec.Name}
	for i, priority := range file.Graph.Priorities() {
		spec := &file.Spec.Blocks[i]
		result.Blocks = append(result.Blocks, block{spec.Name, priority, spec.After, file.HasTasks(i), file.Graph.Parents(i)})
	}
	return result
}

func printReport(w io.Writer, result report) {
	if result.Drawing != "" {
		fmt.Fprint(w, result.Drawing)
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "BLOCK\tPRIORITY\tTASKS\tAFTER")
	for _, b := range result.Blocks {
		tasks, after := "none", "-"
		if b.HasTasks {
			tasks = "on boxes"
		}
		if len(b.After) > 0 {
			after = strings.Join(b.After, ", ")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", b.Name, b.shownPriority(), tasks, after)
	}
	table.Flush()
}
