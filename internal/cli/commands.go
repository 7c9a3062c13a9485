package cli

import (
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/internal/cli/broadcast"
	"github.com/oddci/oddci/internal/cli/dtn"
	"github.com/oddci/oddci/internal/cli/extract"
	"github.com/oddci/oddci/internal/cli/jobcheck"
	"github.com/oddci/oddci/internal/cli/manage"
	"github.com/oddci/oddci/internal/cli/selection"
	"github.com/oddci/oddci/internal/cli/serve"
	"github.com/oddci/oddci/internal/cli/stb"
	"github.com/oddci/oddci/internal/cli/work"
)

func addCommands(root *cobra.Command) {
	root.AddCommand(
		work.Provision(),
		work.Run(),
		work.Plan(),
		serve.Command(),
		stb.Record(),
		selection.Command(),

		group("job", "Check, submit and follow jobs",
			jobcheck.Command(), work.Submit(), work.List(), work.Show(), work.Wait(), work.Results(), work.Cancel(), work.Resume(), work.Delete()),
		group("instance", "See, resize and release a station's instances", manage.Instances()...),
		group("box", "See and ban a station's boxes", manage.Boxes()...),
		group("account", "Manage a station's accounts, and see their credit", manage.Accounts()...),

		group("carousel", "Build, play and read object carousels",
			broadcast.Build(), broadcast.Play(), extract.Command(), extract.List()),

		group("ts", "Insert into, inspect and play transport streams",
			broadcast.Insert(), broadcast.Inspect(), broadcast.Replay()),

		group("emulate", "Stand in for boxes and their networks",
			stb.Emulate(), work.Fleet(), dtn.Command()),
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
