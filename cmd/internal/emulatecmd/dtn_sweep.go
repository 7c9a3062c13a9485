package emulatecmd

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/emulator/dtn"
	"github.com/oddci/oddci/internal/chart"
)

type sweepReport struct {
	Sweeps []sweepResult `json:"sweeps"`
	method
}

type sweepResult struct {
	Name   string       `json:"name"`
	Axis   string       `json:"axis"`
	Points []sweepPoint `json:"points"`
}

type sweepPoint struct {
	Value   string    `json:"value"`
	Results []outcome `json:"results"`
}

func sweepNames(s dtn.Scenario) string {
	var names []string
	for _, sweep := range dtn.Sweeps(s) {
		names = append(names, sweep.Name)
	}
	return strings.Join(names, ", ")
}

func (o *options) chosenSweeps(s dtn.Scenario) (chosen []dtn.Sweep, err error) {
	all := dtn.Sweeps(s)
	for _, name := range o.sweeps {
		name = strings.ToLower(strings.TrimSpace(name))
		if name == "all" {
			return all, nil
		}
		i := slices.IndexFunc(all, func(sweep dtn.Sweep) bool { return sweep.Name == name })
		if i < 0 {
			return nil, cliutil.Usagef("cannot sweep %q here: choose from %s, or all", name, sweepNames(s))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func (o *options) sweep(cmd *cobra.Command, s dtn.Scenario) error {
	sweeps, err := o.chosenSweeps(s)
	if err != nil {
		return err
	}
	allocators := dtn.Allocators()
	if cmd.Flags().Changed("allocator") {
		allocators = []dtn.Allocator{s.Allocator}
	}
	report, log := sweepReport{method: o.method()}, cliutil.Logger(cmd)
	for _, sweep := range sweeps {
		log.Info().Msg("sweeping " + sweep.Name)
		result, err := o.runSweep(cmd.Context(), sweep, allocators)
		if err != nil {
			return err
		}
		report.Sweeps = append(report.Sweeps, result)
	}
	if err := cliutil.Print(cmd, report, printSweeps); err != nil {
		return err
	}
	return o.writePlot(sweepChart(report, allocators).Draw)
}

func (o *options) runSweep(ctx context.Context, sweep dtn.Sweep, allocators []dtn.Allocator) (sweepResult, error) {
	result := sweepResult{Name: sweep.Name, Axis: sweep.Axis}
	for _, step := range sweep.Points {
		point := sweepPoint{Value: step.Label}
		for _, allocator := range allocators {
			means, err := o.emulate(ctx, step.Scenario, allocator)
			if err != nil {
				return result, err
			}
			point.Results = append(point.Results, means)
		}
		result.Points = append(result.Points, point)
	}
	return result, nil
}

func printSweeps(w io.Writer, report sweepReport) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, sweep := range report.Sweeps {
		fmt.Fprintf(table, "%s\tallocator\tspeedup\ttraffic\n", sweep.Axis)
		for _, point := range sweep.Points {
			for _, r := range point.Results {
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", point.Value, r.Allocator, r.speedup(), r.traffic())
			}
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table, report.method)
	table.Flush()
}

func sweepChart(report sweepReport, allocators []dtn.Allocator) chart.Bars {
	drawing := chart.Bars{Title: report.String()}
	for _, allocator := range allocators {
		drawing.Series = append(drawing.Series, string(allocator))
	}
	for _, sweep := range report.Sweeps {
		speedup, traffic := chart.Panel{X: sweep.Axis, Y: "speedup"}, chart.Panel{X: sweep.Axis, Y: "traffic (MB)"}
		for _, point := range sweep.Points {
			speedups, megabytes := chart.Group{Name: point.Value}, chart.Group{Name: point.Value}
			for _, r := range point.Results {
				speedups.Values = append(speedups.Values, chart.Value{Mean: r.Speedup, Margin: r.SpeedupMargin})
				megabytes.Values = append(megabytes.Values, chart.Value{Mean: r.Traffic / 1e6, Margin: r.TrafficMargin / 1e6})
			}
			speedup.Groups, traffic.Groups = append(speedup.Groups, speedups), append(traffic.Groups, megabytes)
		}
		drawing.Panels = append(drawing.Panels, speedup, traffic)
	}
	return drawing
}
