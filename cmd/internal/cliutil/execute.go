package cliutil

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// Execute runs a program's command line and returns its exit code. Before the
// command starts, applySettings may fill in the flags that were left out.
func Execute(root *cobra.Command, applySettings func(*cobra.Command) error) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once

	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version()
	root.PersistentFlags().BoolP(FlagVerbose, "v", false, "log more detail")
	guardFlags(root)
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
		// Stream inputs report their outages there.
		cmd.SetContext(Logger(cmd).WithContext(cmd.Context()))
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = Usagef("%w\nSee '%s --help'", err, cmd.CommandPath())
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
	}
	return ExitCode(err)
}

// released is set by the linker in the programs of a release.
var released string

// version is that of the release, or the tag or commit that Go stamped into the build.
func version() string {
	if released != "" {
		return released
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		return build.Main.Version
	}
	return "(devel)"
}
