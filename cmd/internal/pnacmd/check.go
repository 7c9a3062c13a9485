package pnacmd

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/pna"
)

func (f *Flags) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Say what this box can run, what its tuner hears, and whether it reaches the station",
		Long: `Check takes the box's own flags, listens for up to 10 s, and exits 1 if a part fails.
It changes nothing, and may run beside the agent.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.check(cmd) },
	}
	cmd.Flags().Bool(cliutil.FlagJSON, false, "print the result as one JSON object")
	return cmd
}

type checkResult struct {
	Findings []pna.Finding `json:"findings"`
}

func (f *Flags) check(cmd *cobra.Command) error {
	config, err := f.config(cmd)
	if err != nil {
		return err
	}
	stream, err := f.tune(cmd.Context(), true)
	if err != nil { // the other parts are still worth a check
		stream = failedTuner{err}
	}
	defer stream.Close()
	findings, err := pna.Check(cmd.Context(), config, stream)
	if err != nil {
		return err
	}
	err = cliutil.Print(cmd, checkResult{findings}, func(w io.Writer, result checkResult) {
		for _, finding := range result.Findings {
			fmt.Fprintf(w, "%-4s  %-7s  %s\n", finding.Verdict, finding.Part, cliutil.OneLine(finding.Text))
		}
	})
	if err == nil && slices.ContainsFunc(findings, func(finding pna.Finding) bool { return finding.Verdict == pna.Fails }) {
		err = errors.New("this box is not ready")
	}
	return err
}

type failedTuner struct{ err error }

func (t failedTuner) Read([]byte) (int, error) { return 0, t.err }
func (failedTuner) Close() error               { return nil }
