// Package cli is the oddci command. Each family of commands has a package beside it.
package cli

import (
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/tempdir"
	_ "github.com/oddci/oddci/tsmux/tsio/srt" // pna does without it, to stay small
)

// Main runs the command line and returns its exit code.
func Main() int { return cliutil.Execute(newRoot(), prepare) }

func prepare(cmd *cobra.Command) error {
	err := applySettings(cmd)
	// What a killed command left is no longer temporary once the user names it.
	if dir := cmd.Flag("dir"); dir != nil && dir.Value.String() != "" {
		tempdir.Adopt(dir.Value.String())
	}
	return err
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "oddci",
		Short: "Wake set-top boxes by broadcast and run parallel jobs on them",
		Long: `OddCI wakes set-top boxes through a DSM-CC object carousel and runs parallel jobs on them.

Every flag can also be set as an ODDCI_* variable (--heartbeat-rate is
ODDCI_HEARTBEAT_RATE) or as a key in the --config file.
Exit codes: 0 done, 1 failed, 2 bad flags or unusable input, 3 partly done.`,
	}
	flags := root.PersistentFlags()
	flags.Bool(cliutil.FlagJSON, false, "print the result as one JSON object")
	flags.String(flagConfig, "", "read settings from a YAML, TOML or JSON `FILE`")
	addCommands(root)
	return root
}
