// Package cli is the oddci command. Each family of commands has a package below it.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/internal/cli/cliutil"
)

// Main runs the command line and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	root := newRoot()
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := applySettings(cmd); err != nil {
			return err
		}
		// Cobra checks these only after this hook.
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		err := cmd.ValidateFlagGroups()
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = cliutil.Usagef("%w\nSee '%s --help'", err, cmd.CommandPath())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "oddci:", err)
	}
	return cliutil.ExitCode(err)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "oddci",
		Short: "Wake set-top boxes by broadcast and run parallel jobs on them",
		Long: `OddCI wakes set-top boxes through a DSM-CC object carousel and runs parallel jobs on them.

Every flag can also be set as an ODDCI_* variable (--heartbeat-rate is
ODDCI_HEARTBEAT_RATE) or as a key in the --config file.
Exit codes: 0 done, 1 failed, 2 bad flags or unusable input, 3 partly done.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.Bool(cliutil.FlagJSON, false, "print the result as one JSON object")
	flags.BoolP(cliutil.FlagVerbose, "v", false, "log more detail")
	flags.String(flagConfig, "", "read settings from a YAML, TOML or JSON `FILE`")
	addCommands(root)
	return root
}
