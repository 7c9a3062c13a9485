// Package admincmd holds the commands for a running station's instances, boxes and accounts.
package admincmd

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/client"
)

// Instances returns the members of "oddci instance".
func Instances() []*cobra.Command {
	return []*cobra.Command{
		remote.Command(&cobra.Command{Use: "list", Short: "List the instances, the oldest first", Args: cobra.NoArgs}, listInstances),
		remote.Command(&cobra.Command{Use: "show ID", Short: "Show an instance's size against its target", Args: cobra.ExactArgs(1)}, remote.WithID(showInstance)),
		resize(),
		remote.Command(&cobra.Command{
			Use: "release ID", Short: "Dismantle a provisioned instance", Args: cobra.ExactArgs(1),
			Long: "Release dismantles a provisioned instance, which is listed until its boxes have left.",
		}, remote.WithID(release)),
	}
}

func listInstances(cmd *cobra.Command, station *client.Client, _ []string) error {
	all, err := station.Instances(cmd.Context())
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, map[string][]provider.Instance{"instances": all}, func(w io.Writer, _ map[string][]provider.Instance) {
		table := cliutil.NewTable(w, "INSTANCE", "STATE", "BUSY", "REQUESTED", "OWNER", "CREATED", "JOB")
		defer table.Flush()
		for _, i := range all {
			table.Row(i.ID, stateOf(i), i.Busy, i.Size, i.Owner, i.Created, orNone(i.Job))
		}
	})
}

func stateOf(i provider.Instance) string {
	switch {
	case i.Released:
		return "released"
	case i.Error != "":
		return "failed"
	case i.Stale:
		return "stale"
	case i.Full():
		return "full"
	case i.Busy >= i.Size:
		return "shrinking"
	case i.Suitable < i.Size || i.Waits != "":
		return "short"
	}
	return "waking"
}

func orNone(id uuid.UUID) string {
	if id == uuid.Nil {
		return "-"
	}
	return id.String()
}

func showInstance(cmd *cobra.Command, station *client.Client, id uuid.UUID) error {
	instance, err := station.Instance(cmd.Context(), id)
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, instance, printInstance)
}

func printInstance(w io.Writer, i provider.Instance) {
	table := cliutil.NewTable(w)
	defer table.Flush()
	table.Row("instance", i.ID)
	table.Row("state", stateOf(i))
	if i.Error != "" {
		table.Row("error", i.Error)
	}
	if i.Waits != "" {
		table.Row("waits", i.Waits)
	}
	table.Row("requested", i.Size)
	table.Row("busy", i.Busy)
	table.Row("loading", i.Loading)
	table.Row("leaving", i.Leaving)
	table.Row("suitable", i.Suitable)
	if len(i.Require) > 0 {
		table.Row("require", i.Require)
	}
	for _, platform := range slices.Sorted(maps.Keys(i.Image.Programs)) {
		table.Row("program", fmt.Sprint(named(i.Names, i.Image.Programs[platform]), " for ", platform))
	}
	if !i.Image.Data.IsZero() {
		table.Row("data", named(i.Names, i.Image.Data))
	}
	table.Row("owner", i.Owner)
	table.Row("job", orNone(i.Job))
	for _, job := range i.Jobs {
		table.Row("runs job", job)
	}
	table.Row("created", i.Created)
	if !i.Expires.IsZero() {
		table.Row("expires", i.Expires)
	}
}

func named(names backend.Names, digest box.Digest) string {
	if names[digest] == "" {
		return digest.String()
	}
	return fmt.Sprintf("%s (%s)", names[digest], digest)
}

func resize() *cobra.Command {
	var size units.Count
	cmd := &cobra.Command{
		Use: "resize ID --size N", Short: "Grow or shrink a provisioned instance", Args: cobra.ExactArgs(1),
		Long: "Resize sets an instance's target, and waits for no box. At size 0 its image stays on air.",
	}
	cmd.Flags().Var(&size, "size", "boxes that it should have")
	cobra.CheckErr(cmd.MarkFlagRequired("size"))
	return remote.Command(cmd, remote.WithID(func(cmd *cobra.Command, station *client.Client, id uuid.UUID) error {
		if err := station.ResizeInstance(cmd.Context(), id, int(size)); err != nil {
			return err
		}
		return showInstance(cmd, station, id)
	}))
}

func release(cmd *cobra.Command, station *client.Client, id uuid.UUID) error {
	if err := station.ReleaseInstance(cmd.Context(), id); err != nil {
		return err
	}
	instance, err := station.Instance(cmd.Context(), id)
	if errors.Is(err, backend.ErrNotFound) { // its boxes have left already
		instance.ID, instance.Released = id, true
	} else if err != nil {
		return err
	}
	return cliutil.Print(cmd, instance, func(w io.Writer, i provider.Instance) { fmt.Fprintln(w, "Released", i.ID) })
}
