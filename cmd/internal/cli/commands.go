package cli

import (
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/admincmd"
	"github.com/oddci/oddci/cmd/internal/broadcastcmd"
	"github.com/oddci/oddci/cmd/internal/emulatecmd"
	"github.com/oddci/oddci/cmd/internal/jobcmd"
	"github.com/oddci/oddci/cmd/internal/keycmd"
	"github.com/oddci/oddci/cmd/internal/servecmd"
)

func addCommands(root *cobra.Command) {
	cell := servecmd.Cell()
	cell.AddCommand(admincmd.Cells()...)
	root.AddCommand(
		jobcmd.Provision(),
		jobcmd.Run(),
		jobcmd.Pack(),
		jobcmd.Plan(),
		servecmd.Command(),
		cell,
		emulatecmd.Record(),
		admincmd.Select(),

		group("job", "Check, submit and follow jobs",
			jobcmd.Check(), jobcmd.Submit(), jobcmd.List(), jobcmd.Show(), jobcmd.Wait(), jobcmd.Results(), jobcmd.Log(), jobcmd.Cancel(), jobcmd.Resume(), jobcmd.Delete()),
		group("instance", "See, resize and release a station's instances", admincmd.Instances()...),
		group("box", "See and ban a station's boxes", admincmd.Boxes()...),
		group("account", "Manage a station's accounts, and see their credit", admincmd.Accounts()...),
		group("key", "Certify a station and its agents with an offline root key", keycmd.New(), keycmd.Certify(), keycmd.Show()),

		broadcastcmd.Playout(),

		group("carousel", "Build, play and read object carousels",
			broadcastcmd.Build(), broadcastcmd.Play(), broadcastcmd.Extract(), broadcastcmd.List()),

		group("ts", "Insert into, inspect and play transport streams",
			broadcastcmd.Insert(), broadcastcmd.Inspect(), broadcastcmd.Tables(), broadcastcmd.Monitor(), broadcastcmd.Replay()),

		group("emulate", "Stand in for boxes and their networks",
			emulatecmd.STB(), emulatecmd.TV(), jobcmd.Fleet(), emulatecmd.DTN()),
	)
}

// group returns a command that only holds others, and refuses unknown ones.
func group(name, summary string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: summary,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(members...)
	return cmd
}
