package admincmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/provider/client"
)

// Cells returns the commands below "oddci cell".
func Cells() []*cobra.Command {
	return []*cobra.Command{
		remote.Command(&cobra.Command{Use: "list", Short: "Show each cell's boxes, load and health, and each channel's boxes", Args: cobra.NoArgs}, listCells),
		remote.Command(&cobra.Command{
			Use: "token A-B", Short: "Print the token that admits the cell of these shards", Args: cobra.ExactArgs(1),
			Long: "Token prints what 'oddci cell --token-file' needs. It is the same each time, until the cell is removed.",
		}, printCellToken),
		changeCell("drain", "Move a cell's boxes away, so that it can be stopped", "Drained", `Drain gives a cell's shards to the next wider cell. Its boxes move there, and stay in their
instances. Without such a cell they leave their instances, and others replace them.`,
			func(c *client.Client, ctx context.Context, shards box.Shards) error {
				return c.DrainCell(ctx, shards, true)
			}),
		changeCell("resume", "Let a drained cell serve again", "Resumed", "",
			func(c *client.Client, ctx context.Context, shards box.Shards) error {
				return c.DrainCell(ctx, shards, false)
			}),
		changeCell("remove", "Drain a cell, forget it and void its token", "Removed", "", (*client.Client).RemoveCell),
	}
}

func parseShards(text string) (shards box.Shards, err error) {
	if err := shards.UnmarshalText([]byte(text)); err != nil {
		return shards, cliutil.Usagef("%w", err)
	}
	return shards, nil
}

func changeCell(name, short, done, long string, change func(*client.Client, context.Context, box.Shards) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " A-B", Short: short, Long: long, Args: cobra.ExactArgs(1)}
	return remote.Command(cmd, func(cmd *cobra.Command, station *client.Client, args []string) error {
		shards, err := parseShards(args[0])
		if err == nil {
			err = change(station, cmd.Context(), shards)
		}
		if err != nil {
			return err
		}
		return cliutil.Print(cmd, map[string]box.Shards{"shards": shards}, func(w io.Writer, _ map[string]box.Shards) { fmt.Fprintln(w, done, "cell", shards) })
	})
}

func printCellToken(cmd *cobra.Command, station *client.Client, args []string) error {
	shards, err := parseShards(args[0])
	if err != nil {
		return err
	}
	token, err := station.CellToken(cmd.Context(), shards)
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, map[string]string{"shards": shards.String(), "token": token}, func(w io.Writer, _ map[string]string) { fmt.Fprintln(w, token) })
}

type cellList struct {
	Cells    []controller.CellStatus    `json:"cells"`
	Channels []controller.ChannelStatus `json:"channels"`
}

func listCells(cmd *cobra.Command, station *client.Client, _ []string) error {
	overview, err := station.Overview(cmd.Context())
	if err != nil {
		return err
	}
	return cliutil.Print(cmd, cellList{overview.Cells, overview.Channels}, printCells)
}

func printCells(w io.Writer, list cellList) {
	table := cliutil.NewTable(w, "CELL", "HEALTH", "SERVES", "BOXES", "BUSY", "LOAD", "ADDRESSES")
	for _, cell := range list.Cells {
		serves := cmp.Or(strings.Trim(fmt.Sprint(cell.Serves), "[]"), "-")
		table.Row(cell.Name(), cell.Health, serves, humanize.Comma(int64(cell.Boxes)), humanize.Comma(int64(cell.Busy)),
			fmt.Sprintf("%.0f%%", 100*cell.Load), strings.Join(cell.Addresses, " "))
	}
	table.Flush()
	if len(list.Channels) < 2 {
		return
	}
	fmt.Fprintln(w)
	table = cliutil.NewTable(w, "CHANNEL", "SIGNAL", "RATE", "BOXES", "WITHOUT SIGNAL")
	for _, channel := range list.Channels {
		signal := "heard"
		if channel.Dark {
			signal = "dark"
		} else if channel.Boxes == 0 {
			signal = "unknown"
		}
		table.Row(channel.Name, signal, humanize.SI(float64(channel.Bitrate), "bit/s"), humanize.Comma(int64(channel.Boxes)), humanize.Comma(int64(channel.NoSignal)))
	}
	table.Flush()
}
