package broadcastcmd

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/extract"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/tsmux"
)

// List returns oddci carousel ls.
func List() *cobra.Command {
	var source extract.Source
	var muxRate units.Count
	cmd := &cobra.Command{
		Use:   "ls IN",
		Short: "Show a carousel's tree, modules and timing",
		Long: `Ls shows a carousel's tree, its modules and their versions, its cycle time, and for
each file the worst wait of a receiver that tunes in and loses nothing. It reads
a file to its end, and a pipe or the network for two cycles. It exits with 3 if
the carousel is incomplete.

` + inputHelp,
		Example: `  oddci carousel ls capture.ts
  oddci carousel ls pid.ts --mux-rate 2M
  oddci carousel ls udp://239.1.1.1:1234 --pid 2003 --for 1m --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source.Address = args[0]
			result, err := extract.List(cmd.Context(), source, int64(muxRate))
			if err != nil {
				return classify(err)
			}
			if err := cliutil.Print(cmd, result, printListed); err != nil {
				return err
			}
			return incompleteError(result.Contents)
		},
	}
	registerSource(cmd, &source)
	cmd.Flags().Var(&muxRate, "mux-rate", "the whole stream's bit/s, to time one that has no PCRs")
	return cmd
}

func printListed(w io.Writer, l extract.Listed) {
	state, cycle := "complete", "cycle "+secondsText(l.Cycle)
	if !l.Complete {
		state = "incomplete"
	}
	if l.Cycle == nil {
		cycle = "cycle unknown (a stream without PCRs needs --mux-rate)"
	}
	fmt.Fprintf(w, "%s carousel %d on PID %v: %s in %s, %s, %s\n\n", l.Type, l.CarouselID, tsmux.PID(l.PID),
		english.Plural(len(l.Files), "file", ""), english.Plural(len(l.Modules), "module", ""), state, cycle)
	printTree(w, l)
	fmt.Fprintln(w)
	printModules(w, l.Modules)
	for _, pid := range l.Others {
		fmt.Fprintf(w, "\nThere is another carousel: --pid %d\n", pid)
	}
}

func printTree(w io.Writer, l extract.Listed) {
	const noFile = "\t\t\t\t  "
	rows := map[string]string{}
	for _, f := range l.Files {
		size := "-"
		if f.Size != nil {
			size = fmt.Sprint(*f.Size)
		}
		rows[f.Path] = fmt.Sprintf("%s\t0x%04X\t%d\t%s\t  %s", size, f.Module, f.Version, secondsText(f.WorstWait), cliutil.OneLine(f.Path))
	}
	for _, dir := range l.Directories {
		rows[dir+"/"] = noFile + cliutil.OneLine(dir+"/")
	}
	for _, link := range l.Links {
		rows[link] = noFile + cliutil.OneLine(link) + " (link into another carousel)"
	}
	for _, stream := range l.Streams {
		kind := []string{"stream object"}
		for _, name := range slices.Sorted(maps.Keys(stream.Events)) {
			kind = append(kind, fmt.Sprintf("%s=%d", cliutil.OneLine(name), stream.Events[name]))
		}
		rows[stream.Path] = fmt.Sprintf("%s%s (%s)", noFile, cliutil.OneLine(stream.Path), strings.Join(kind, " "))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "SIZE\tMODULE\tVERSION\tWORST WAIT\t  PATH")
	for _, path := range slices.Sorted(maps.Keys(rows)) {
		if l.Reasons[strings.TrimSuffix(path, "/")] != "" {
			rows[path] += " (missing)"
		}
		fmt.Fprintln(table, rows[path])
	}
	table.Flush()
}

func printModules(w io.Writer, modules []extract.ListedModule) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "MODULE\tVERSION\tPID\tON AIR\tINFLATED\tBLOCKS\tOBJECTS\tPERIOD\t")
	for _, m := range modules {
		inflated := "-"
		if m.Compressed {
			inflated = fmt.Sprint(m.OriginalSize)
		}
		fmt.Fprintf(table, "0x%04X\t%d\t%d\t%d\t%s\t%d\t%d\t%s\t\n", m.ID, m.Version, m.PID, m.Size, inflated, m.Blocks, m.Objects, secondsText(m.Period))
	}
	table.Flush()
}

func secondsText(seconds *float64) string {
	if seconds == nil {
		return "-"
	}
	return fmt.Sprintf("%.2f s", *seconds)
}
