package emulatecmd

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/emulator/dtn"
)

// DTN returns "dtn", a member of "oddci emulate".
func DTN() *cobra.Command {
	o := newOptions()
	cmd := &cobra.Command{
		Use:   "dtn",
		Short: "Run a job over intermittent contacts, in virtual time",
		Long: `Dtn emulates nodes that meet now and then, hand each other tasks and carry the results back.
It reports the speedup over one node and the traffic, as means with 95% confidence intervals.
The defaults are the base case of the Serendipity paper.`,
		Example: `  oddci emulate dtn --allocator pcod --mobility levy --plot timeline.svg
  oddci emulate dtn --allocator upcod --trace contacts.csv --job job.yaml
  oddci emulate dtn --sweep speed,bandwidth --plot sweeps.svg
  oddci emulate dtn --paper`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := o.run(cmd)
			if errors.Is(err, dtn.ErrScenario) {
				return cliutil.Usagef("%w", err)
			}
			if errors.Is(err, context.Canceled) {
				return errors.New("interrupted")
			}
			return err
		},
	}
	o.addFlags(cmd)
	return cmd
}

func (o *options) run(cmd *cobra.Command) error {
	if o.plot != "" && !strings.HasSuffix(strings.ToLower(o.plot), ".svg") {
		return cliutil.Usagef("--plot writes SVG: give a name that ends in .svg")
	}
	if o.paper {
		return o.comparePaper(cmd)
	}
	scenario, err := o.scenario(cmd)
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	if len(o.sweeps) > 0 {
		return o.sweep(cmd, scenario)
	}
	return o.single(cmd, scenario)
}

func (o *options) writePlot(draw func(io.Writer)) error {
	if o.plot == "" {
		return nil
	}
	var svg strings.Builder
	draw(&svg)
	return os.WriteFile(o.plot, []byte(svg.String()), 0o666)
}
