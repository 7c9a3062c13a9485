package admincmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/client"
)

// Boxes returns the members of "oddci box".
func Boxes() []*cobra.Command {
	return []*cobra.Command{
		listBoxes(),
		remote.Command(&cobra.Command{Use: "show ID", Short: "Show a box's state, owner and attributes", Args: cobra.ExactArgs(1)}, showBox),
		remote.Command(&cobra.Command{
			Use: "ban ID", Short: "Shut a box out", Args: cobra.ExactArgs(1),
			Long: "Ban disconnects a box and refuses it from then on, also after a restart. Its tasks go to others.",
		}, setBan(true, (*client.Client).Ban)),
		remote.Command(&cobra.Command{Use: "unban ID", Short: "Lift a ban", Args: cobra.ExactArgs(1)}, setBan(false, (*client.Client).Unban)),
		remote.Command(&cobra.Command{Use: "bans", Short: "List the banned boxes", Args: cobra.NoArgs}, listBans),
	}
}

func parseBox(text string) (box.ID, error) {
	id, err := box.ParseID(strings.TrimSpace(text))
	if err != nil {
		return id, cliutil.Usagef("%w; 'oddci box list' shows them", err)
	}
	return id, nil
}

type boxFlags struct {
	state, instance, after string
	limit                  units.Count
}

func listBoxes() *cobra.Command {
	f := boxFlags{limit: 10_000}
	cmd := &cobra.Command{
		Use: "list", Short: "List the audience, or a host's own boxes, by id", Args: cobra.NoArgs,
		Example: "  oddci box list --state busy --limit 20",
	}
	flags := cmd.Flags()
	flags.StringVar(&f.state, "state", "", "only boxes in this `STATE`: idle, loading, busy or paused")
	flags.StringVar(&f.instance, "instance", "", "only the boxes of the instance `ID`")
	flags.Var(&f.limit, "limit", "the most boxes to list")
	flags.StringVar(&f.after, "after", "", "start after the box `ID`")
	return remote.Command(cmd, f.list)
}

func (f *boxFlags) query() (query provider.BoxQuery, err error) {
	if f.limit < 1 {
		return query, cliutil.Usagef("--limit is 0: give at least 1")
	}
	if f.state != "" {
		query.State = new(box.State)
		if err := query.State.UnmarshalText([]byte(strings.ToLower(f.state))); err != nil {
			return query, cliutil.Usagef("--state: %w", err)
		}
	}
	if f.instance != "" {
		query.Instance, err = remote.ParseID(f.instance, "instance")
	}
	if f.after != "" && err == nil {
		query.After, err = parseBox(f.after)
	}
	return query, err
}

func (f *boxFlags) list(cmd *cobra.Command, station *client.Client, _ []string) error {
	query, err := f.query()
	if err != nil {
		return err
	}
	all := provider.BoxPage{Boxes: []provider.Box{}}
	for more := true; more; more = all.Next != "" && len(all.Boxes) < int(f.limit) {
		query.Limit = int(f.limit) - len(all.Boxes)
		page, err := station.Boxes(cmd.Context(), query)
		if err == nil && page.Next != "" {
			query.After, err = box.ParseID(page.Next)
		}
		if err != nil {
			return err
		}
		all = provider.BoxPage{Boxes: append(all.Boxes, page.Boxes...), Total: page.Total, Next: page.Next}
	}
	if all.Next != "" {
		defer fmt.Fprintf(cmd.ErrOrStderr(), "These are %s of %s boxes: raise --limit, or go on with --after %s\n",
			humanize.Comma(int64(len(all.Boxes))), humanize.Comma(int64(all.Total)), query.After)
	}
	return cliutil.Print(cmd, all, func(w io.Writer, all provider.BoxPage) {
		table := cliutil.NewTable(w, "BOX", "STATE", "INSTANCE", "OWNER", "ATTRIBUTES")
		defer table.Flush()
		for _, b := range all.Boxes {
			table.Row(b.ID, b.State, orNone(b.Instance), cmp.Or(b.Owner, "-"), describe(b))
		}
	})
}

// describe writes attributes as --require takes them.
func describe(b provider.Box) string {
	if !b.Present() {
		return "-"
	}
	terms := []string{"arch=" + b.Attributes.Arch}
	for _, name := range slices.Sorted(maps.Keys(b.Attributes.Numbers)) {
		terms = append(terms, name+"="+humanize.Ftoa(b.Attributes.Numbers[name]))
	}
	text := strings.Join(terms, ",")
	if b.Attributes.OwnRoot {
		text += " (native, own root)"
	} else if b.Attributes.Native {
		text += " (native)"
	}
	if b.ID.Emulated() {
		text += " (emulated)"
	}
	return text
}

func showBox(cmd *cobra.Command, station *client.Client, args []string) error {
	id, err := parseBox(args[0])
	if err != nil {
		return err
	}
	found, err := station.Box(cmd.Context(), id)
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, found, func(w io.Writer, b provider.Box) {
		state := b.State.String()
		if b.Banned {
			state = "banned"
		} else if !b.Present() {
			state = "not in the audience"
		}
		table := cliutil.NewTable(w)
		defer table.Flush()
		table.Row("box", b.ID)
		table.Row("state", state)
		table.Row("instance", orNone(b.Instance))
		table.Row("owner", cmp.Or(b.Owner, "-"))
		table.Row("attributes", describe(b))
	})
}

type ban struct {
	ID     box.ID `json:"id"`
	Banned bool   `json:"banned"`
}

func setBan(banned bool, set func(*client.Client, context.Context, box.ID) error) remote.Run {
	return func(cmd *cobra.Command, station *client.Client, args []string) error {
		id, err := parseBox(args[0])
		if err == nil {
			err = set(station, cmd.Context(), id)
		}
		if err != nil {
			return err
		}
		return cliutil.Print(cmd, ban{id, banned}, func(w io.Writer, b ban) {
			fmt.Fprintln(w, map[bool]string{true: "Banned", false: "Lifted the ban on"}[b.Banned], b.ID)
		})
	}
}

func listBans(cmd *cobra.Command, station *client.Client, _ []string) error {
	banned, err := station.Bans(cmd.Context())
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, map[string][]box.ID{"boxes": banned}, func(w io.Writer, _ map[string][]box.ID) {
		for _, id := range banned {
			fmt.Fprintln(w, id)
		}
	})
}
