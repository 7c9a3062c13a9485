package broadcastcmd

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/extract"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/tsmux"
)

const inputHelp = `IN is a file, - for stdin, a device, or udp://[SOURCE@]HOST:PORT[?iface=NAME] or the
same with rtp://. Packets may have 188, 192 or 204 bytes.`

// Extract returns oddci carousel extract.
func Extract() *cobra.Command {
	options := extract.Options{MaxSize: 1 << 30}
	cmd := &cobra.Command{
		Use:   "extract IN -o DIR",
		Short: "Write a carousel's files into a directory",
		Long: `Extract writes the files of an object or data carousel into DIR: from a file the
last complete state, and from a pipe or the network the first. If the carousel
never completes, it writes every whole file, lists what is missing and exits with 3.

` + inputHelp,
		Example: `  oddci carousel extract capture.ts -o app
  oddci carousel extract capture.ts -o app --pid 0x76A
  oddci carousel extract udp://239.1.1.1:1234 -o mirror --follow`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.MaxSize == 0 {
				return cliutil.Usagef("--max-size is 0: give the most that the files may take, such as 4GiB")
			}
			options.Address, options.Log = args[0], cliutil.Logger(cmd)
			result, err := extract.Extract(cmd.Context(), options)
			if err != nil {
				return classify(err)
			}
			if err := cliutil.Print(cmd, result, printExtracted); err != nil {
				return err
			}
			return incompleteError(result.Contents)
		},
	}
	registerSource(cmd, &options.Source)
	flags := cmd.Flags()
	flags.StringVarP(&options.Dir, "output", "o", "", "the `DIR` to write into")
	flags.BoolVar(&options.Follow, "follow", false, "keep DIR in step with updates and deletions; only files that this run wrote are removed")
	flags.Var((*units.Capacity)(&options.MaxSize), "max-size", "refuse the files that take the carousel beyond this size")
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

func registerSource(cmd *cobra.Command, source *extract.Source) {
	cmd.Flags().Var((*pidValue)(&source.PID), "pid", "the carousel's PID (default: the first carousel's)")
	cmd.Flags().DurationVar(&source.For, "for", 0, "stop reading after this time")
}

type pidValue tsmux.PID

func (p *pidValue) Set(text string) error {
	number, err := playout.ParseNumber(text, 1, uint64(tsmux.PIDNull-1))
	*p = pidValue(number)
	return err
}

func (p *pidValue) String() string { return strconv.Itoa(int(*p)) }
func (*pidValue) Type() string     { return "N" }

func classify(err error) error {
	if _, ok := errors.AsType[extract.UnusableError](err); ok {
		return cliutil.Usagef("%w", err)
	}
	return err
}

func incompleteError(c extract.Contents) error {
	if c.Complete {
		return nil
	}
	const shown = 20
	lines := []string{"the carousel is incomplete; where blocks are missing, a longer capture helps. Missing:"}
	for _, path := range c.Missing[:min(len(c.Missing), shown)] {
		lines = append(lines, cliutil.OneLine(path)+": "+c.Reasons[path])
	}
	if more := len(c.Missing) - shown; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which --json lists", more))
	}
	return cliutil.Partialf("%s", strings.Join(lines, "\n  "))
}

func printExtracted(w io.Writer, result extract.Extracted) {
	var size int64
	for _, file := range result.Files {
		size += file.Size
	}
	fmt.Fprintf(w, "extracted %s, %s, from PID %v\n", english.Plural(len(result.Files), "file", ""), humanize.IBytes(uint64(size)), tsmux.PID(result.PID))
	for _, link := range result.Links {
		fmt.Fprintf(w, "%s is a link into another carousel, and was not followed\n", cliutil.OneLine(link))
	}
}
