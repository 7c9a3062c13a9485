// Package emulatecmd holds the commands that need no station: record makes a broadcast,
// emulate stb boots a box from one, and emulate dtn runs a contact network.
package emulatecmd

import (
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/pnacmd"
	"github.com/oddci/oddci/internal/tempdir"
)

const maxCount = 1000

// STB returns the emulate stb command.
func STB() *cobra.Command {
	var f pnacmd.Flags
	var count int
	cmd := &cobra.Command{
		Use:   "stb --tuner ADDRESS --trust FILE",
		Short: "Play a broadcast to a set-top box that has no agent of its own",
		Long: `Stb emulates a set-top box on a live stream or a recording. It boots the agent from
the carousel as a real process, which then joins an instance and computes. It tells
each step, and what it ignores. It shows no picture and runs no television application.`,
		Example: `  oddci emulate stb --tuner demo.ts --trust demo.ts.pub --input exponents.txt
  oddci emulate stb --tuner udp://127.0.0.1:5000 --trust state/station.pub --token-file state/enrol.token --count 4`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if count < 1 || count > maxCount {
				return cliutil.Usagef("--count is %d: give 1 to %d, or use 'oddci emulate fleet' for more", count, maxCount)
			}
			if f.Dir == "" {
				dir, err := tempdir.Make("", "stb")
				if err != nil {
					return err
				}
				defer func() { _ = dir.Remove() }() // or a later command does
				f.Dir = dir.Path
			}
			return f.Boot(cmd, count)
		},
	}
	f.Register(cmd, cmd.Flags())
	cmd.Flags().IntVar(&count, "count", 1, "boxes behind this tuner, each with a process of its own")
	return cmd
}
