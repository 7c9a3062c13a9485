package cliutil

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/tsmux/tsio"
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
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), hideSecrets(err.Error(), os.Args[1:]))
	}
	return ExitCode(err)
}

// hideSecrets covers an address that was typed in the wrong place, and so is quoted by code that expects no secret.
func hideSecrets(message string, args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, "--") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if strings.Contains(arg, "passphrase=") || strings.Contains(arg, "@") {
			message = strings.ReplaceAll(message, arg, tsio.Redact(arg))
		}
	}
	return message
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
