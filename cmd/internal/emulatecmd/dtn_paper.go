package emulatecmd

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/emulator/dtn"
)

type paperReport struct {
	Cases []comparison `json:"cases"`
	method
}

type comparison struct {
	Case      string  `json:"case"`
	Paper     float64 `json:"paper"`
	Radius100 outcome `json:"radius_100"`
	Radius50  outcome `json:"radius_50"`
}

func (o *options) comparePaper(cmd *cobra.Command) (err error) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "paper" && flag.Name != "runs" && flag.Name != "seed" {
			err = cliutil.Usagef("--paper runs fixed cases, and takes only --runs and --seed: drop --%s", flag.Name)
		}
	})
	if err != nil {
		return err
	}
	report, narrow := paperReport{method: o.method()}, dtn.PaperCases(50)
	for i, wide := range dtn.PaperCases(100) {
		for _, allocator := range dtn.Allocators() {
			row := comparison{Case: wide.Name, Paper: wide.Paper[allocator]}
			if row.Paper == 0 {
				continue
			}
			if row.Radius100, err = o.emulate(cmd.Context(), wide.Scenario, allocator); err != nil {
				return err
			}
			if row.Radius50, err = o.emulate(cmd.Context(), narrow[i].Scenario, allocator); err != nil {
				return err
			}
			report.Cases = append(report.Cases, row)
		}
	}
	return cliutil.Print(cmd, report, printComparison)
}

func printComparison(w io.Writer, report paperReport) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "case\tallocator\tpaper\tradius 100 m\tdifference\tradius 50 m")
	for _, row := range report.Cases {
		fmt.Fprintf(table, "%s\t%s\t%.1f\t%s\t%+.0f%%\t%s\n", row.Case, row.Radius100.Allocator, row.Paper,
			row.Radius100.speedup(), 100*(row.Radius100.Speedup/row.Paper-1), row.Radius50.speedup())
	}
	fmt.Fprintln(table, report.method)
	table.Flush()
}
