package broadcastcmd

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/tsmux/tsio"
)

func checkJSON(cmd *cobra.Command, output string) error {
	if cliutil.JSON(cmd) && output == tsio.Stdio {
		return cliutil.Usagef("the stream and --json cannot share standard output: write the stream elsewhere")
	}
	return nil
}

// report prints a command's result, on stderr if the stream has taken stdout.
func report[T any](cmd *cobra.Command, output string, result T, err error, text func(io.Writer, T)) error {
	if _, atStart := errors.AsType[playout.StartError](err); atStart {
		return cliutil.Usagef("%w", err)
	} else if err != nil {
		return err
	}
	if output == tsio.Stdio {
		text(cmd.ErrOrStderr(), result)
		return nil
	}
	return cliutil.Print(cmd, result, text)
}

func printSummary(w io.Writer, s playout.Summary) {
	fmt.Fprintln(w, s)
	if s.PID != 0 {
		fmt.Fprintf(w, "whole cycles: %d in %.2f s of stream\n", s.Cycles, s.Seconds)
	}
	if s.Program != 0 && s.Starts != "" {
		fmt.Fprintln(w, s.Starts)
	}
}
