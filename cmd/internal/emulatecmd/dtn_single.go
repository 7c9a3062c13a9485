package emulatecmd

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/emulator/dtn"
	"github.com/oddci/oddci/internal/chart"
)

// outcome is the means of a scenario. A margin is half a 95% confidence interval.
type outcome struct {
	Allocator     dtn.Allocator `json:"allocator"`
	Speedup       float64       `json:"speedup"`
	SpeedupMargin float64       `json:"speedup_margin"`
	Seconds       float64       `json:"makespan_seconds"`
	SecondsMargin float64       `json:"makespan_seconds_margin"`
	Traffic       float64       `json:"traffic_bytes"`
	TrafficMargin float64       `json:"traffic_bytes_margin"`
}

// method is how any of the command's results came about.
type method struct {
	Emulated bool `json:"emulated"`
	Runs     int  `json:"runs"`
}

func (o *options) method() method { return method{true, small(o.runs)} }

func (m method) String() string {
	if m.Runs == 1 {
		return "Emulated: one run."
	}
	return fmt.Sprintf("Emulated: means of %d runs, with 95%% confidence intervals.", m.Runs)
}

func (o *options) emulate(ctx context.Context, s dtn.Scenario, allocator dtn.Allocator) (outcome, error) {
	s.Allocator = allocator
	sum, err := dtn.Emulate(ctx, s, o.seed, small(o.runs))
	return outcome{
		allocator, sum.Speedup.Mean, sum.Speedup.Margin, sum.Seconds.Mean, sum.Seconds.Margin,
		sum.TrafficBytes.Mean, sum.TrafficBytes.Margin,
	}, err
}

func (r outcome) speedup() string { return fmt.Sprintf("%.2f ± %.2f", r.Speedup, r.SpeedupMargin) }

func (r outcome) traffic() string {
	return fmt.Sprintf("%.1f ± %.1f MB", r.Traffic/1e6, r.TrafficMargin/1e6)
}

type singleReport struct {
	outcome
	method
}

func (o *options) single(cmd *cobra.Command, s dtn.Scenario) error {
	result, err := o.emulate(cmd.Context(), s, s.Allocator)
	if err != nil {
		return err
	}
	err = cliutil.Print(cmd, singleReport{result, o.method()}, func(w io.Writer, r singleReport) {
		fmt.Fprintf(w, "allocator  %s\nspeedup    %s\nmakespan   %.0f ± %.0f s\ntraffic    %s\n%s\n",
			r.Allocator, r.speedup(), r.Seconds, r.SecondsMargin, r.traffic(), r.method)
	})
	if err != nil || o.plot == "" {
		return err
	}
	timeline, err := dtn.Record(cmd.Context(), s, o.seed)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("%s, emulated with seed %d: complete after %v", s.Allocator, o.seed, timeline.End.Round(time.Second))
	return o.writePlot(timelineChart(title, timeline).Draw)
}

func timelineChart(title string, timeline *dtn.Timeline) chart.Timeline {
	drawing := chart.Timeline{
		Title: title, Axis: "seconds since submission", End: timeline.End.Seconds(),
		Kinds: []string{dtn.Dissemination: "dissemination", dtn.Execution: "execution", dtn.Collection: "collection"},
	}
	for _, name := range timeline.Nodes {
		drawing.Lanes = append(drawing.Lanes, chart.Lane{Name: "node " + name})
	}
	drawing.Lanes[timeline.Initiator].Name = "initiator " + timeline.Nodes[timeline.Initiator]
	for _, span := range timeline.Spans {
		lane := &drawing.Lanes[span.Node]
		lane.Bars = append(lane.Bars, chart.Bar{Kind: int(span.Phase), Start: span.Start.Seconds(), End: span.End.Seconds()})
	}
	return drawing
}
