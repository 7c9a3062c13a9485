package admincmd

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/emulator/boxlist"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/provider"
)

type options struct {
	require, boxes, primary string
	count                   units.Count
	scale                   units.Scale
	idle                    bool
	server                  remote.Flags
}

// answer is what the command prints.
type answer struct {
	deepg.Result[string]
	Among int       `json:"among"`
	Units box.Scale `json:"units"`
}

// Select returns oddci select.
func Select() *cobra.Command {
	o := options{count: 1}
	cmd := &cobra.Command{
		Use:   "select --require EXPR (--boxes FILE.csv | --server URL)",
		Short: "Find the weakest boxes that meet a requirement",
		Long: `Find the weakest boxes that meet a requirement, with DEEPG.

A box's strength is the sum of its attributes, each counted in whole units. The
outcome is "exact" when the boxes found have just the sum that is asked for,
"slack" when they have more, and "none" when no box fits. Units only rank boxes:
whether one fits is decided on its exact values.

The CSV has an id column and one column per attribute. With --server the boxes
are the station's audience, and none is woken.`,
		Example: `  oddci select --boxes boxes.csv --require 'mem>=512,cpu>=1000,arch=arm64'
  oddci select --boxes boxes.csv --require 'mem>=256,mem<=1024' --count 20 --unit mem=128 --primary mem`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := o.find(cmd)
			if err != nil {
				return err
			}
			return cliutil.Print(cmd, found, printAnswer)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.require, "require", "", "what a box must offer: an `EXPR` like 'mem>=512,cpu>=1000'")
	flags.StringVar(&o.boxes, "boxes", "", "search the boxes in this `FILE.csv`")
	flags.Var(&o.count, "count", "how many boxes to find")
	flags.Var(&o.scale, "unit", "count an attribute in this unit (default: fitted to a file; for a station, those of a wakeup)")
	flags.StringVar(&o.primary, "primary", "", "the attribute `NAME` that orders boxes of equal sum (default cpu)")
	flags.BoolVar(&o.idle, "idle", false, "with --server, only boxes that a wakeup could reach")
	o.server.Register(flags)
	_ = cmd.MarkFlagRequired("require")
	return cmd
}

func (o options) find(cmd *cobra.Command) (answer, error) {
	requirements, err := box.ParseRequirements(o.require)
	if err != nil {
		return answer{}, cliutil.Usagef("--require: %w", err)
	}
	if o.count < 1 {
		return answer{}, cliutil.Usagef("--count is 0: ask for at least one box")
	}
	switch {
	case o.boxes == "" && !o.server.Given(), cliutil.Typed(cmd, "boxes") && cliutil.Typed(cmd, "server"):
		return answer{}, cliutil.Usagef("give either --boxes FILE.csv or --server URL")
	case o.server.Given() && !cliutil.Typed(cmd, "boxes"):
		return o.ask(cmd, requirements)
	case o.idle:
		return answer{}, cliutil.Usagef("a file does not say which boxes are idle: drop --idle, or give --server")
	}
	boxes, err := boxlist.Load(o.boxes, cmd.InOrStdin())
	if err != nil {
		return answer{}, cliutil.Usagef("--boxes: %w", err)
	}
	for _, c := range requirements {
		if !boxlist.Reports(boxes, c.Name) {
			log := cliutil.Logger(cmd)
			log.Warn().Msgf("no box reports %s: check the file's header", c.Name)
		}
	}
	index, scale, err := boxlist.Index(boxes, box.Scale(o.scale), o.primary)
	if err != nil {
		return answer{}, cliutil.Usagef("%w", err)
	}
	return answer{index.Find(requirements, int(min(o.count, math.MaxInt32))), len(boxes), scale}, nil
}

func (o options) ask(cmd *cobra.Command, requirements box.Requirements) (answer, error) {
	station, err := o.server.Connect(cmd)
	if err != nil {
		return answer{}, err
	}
	query := provider.Query{Require: requirements, Count: int(min(o.count, math.MaxInt32)), Units: box.Scale(o.scale), Primary: strings.ToLower(o.primary), Idle: o.idle}
	found, err := station.Select(cmd.Context(), query)
	result := deepg.Result[string]{
		Outcome: found.Outcome, Boxes: []string{}, Sum: found.Sum, Slack: found.Slack, Examined: found.Examined, Discarded: found.Discarded, NOP: found.NOP,
	}
	for _, id := range found.Boxes {
		result.Boxes = append(result.Boxes, id.String())
	}
	return answer{result, found.Among, found.Units}, remote.Explain(err)
}

func printAnswer(w io.Writer, a answer) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintf(table, "outcome\t%s\n", a.Outcome)
	for _, name := range a.Boxes {
		fmt.Fprintf(table, "box\t%s\n", cliutil.OneLine(name))
	}
	if a.Outcome != deepg.None {
		fmt.Fprintf(table, "slack\t%d above a sum of %d\n", a.Slack, a.Sum)
	}
	fmt.Fprintf(table, "examined\t%d of %d boxes\n", a.Examined, a.Among)
	fmt.Fprintf(table, "discarded\t%d with a lower sum\n", a.Discarded)
	fmt.Fprintf(table, "nop\t%d possible kinds of box have the sum asked for\n", a.NOP)
	fmt.Fprintf(table, "units\t%s\n", units.Scale(a.Units))
}
