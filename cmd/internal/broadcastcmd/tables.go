package broadcastcmd

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/carousel/tables"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Tables returns oddci ts tables.
func Tables() *cobra.Command {
	var pids []tsmux.PID
	var limit time.Duration
	cmd := &cobra.Command{
		Use:   "tables IN",
		Short: "Print a stream's PSI, SI and AITs with their descriptors",
		Long: `Tables prints each section of the PAT, CAT, PMT, NIT, BAT, SDT, EIT, RST, TDT, TOT, AIT
and stream events when it first comes, and again whenever it changes. What it
cannot decode it shows in hexadecimal. It reads a live input until --for ends
or you press Ctrl-C.

` + addressHelp,
		Example: `  oddci ts tables capture.ts
  oddci ts tables udp://239.1.1.2:1234 --pid 0 --pid 0x102 --for 10s --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := playout.Open(cmd.Context(), args[0], limit)
			if err != nil {
				return cliutil.Usagef("%w", err)
			}
			defer in.Close()
			out := &tablePrinter{w: cmd.OutOrStdout(), json: cliutil.JSON(cmd)}
			err = tables.Read(in, pids, out.print)
			if err == nil || out.printed > 0 {
				out.end()
			}
			if err != nil && out.err == nil {
				return cliutil.Usagef("%s: %w", tsio.Redact(args[0]), err)
			}
			if log := cliutil.Logger(cmd); out.printed == 0 {
				log.Warn().Msg("no table was found; oddci ts inspect shows what each PID carries")
			}
			return out.err
		},
	}
	cmd.Flags().Var(list("N", func(text string) error {
		pid, err := playout.ParseNumber(text, 0, uint64(tsmux.PIDNull-1))
		pids = append(pids, tsmux.PID(pid))
		return err
	}), "pid", "show only this PID, with its unknown tables too; may be repeated")
	cmd.Flags().Var(duration(&limit), "for", "stop reading a live input after this time")
	return cmd
}

// list is a flag that may be repeated, and may hold several values with commas.
func list(kind string, add func(string) error) *value {
	return &value{kind: kind, parse: func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			if err := add(strings.TrimSpace(item)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// tablePrinter writes each section as it comes. Its JSON is one document, with a line for each.
type tablePrinter struct {
	w       io.Writer
	json    bool
	printed int
	err     error
}

func (p *tablePrinter) print(r tables.Record) error {
	switch {
	case !p.json:
		p.err = r.WriteText(p.w)
	case p.printed == 0:
		_, p.err = fmt.Fprintf(p.w, "{\"tables\":[\n%s", r.JSON())
	default:
		_, p.err = fmt.Fprintf(p.w, ",\n%s", r.JSON())
	}
	p.printed++
	return p.err
}

func (p *tablePrinter) end() {
	if !p.json {
		return
	}
	closing := "\n]}\n"
	if p.printed == 0 {
		closing = "{\"tables\":[]}\n"
	}
	_, err := io.WriteString(p.w, closing)
	p.err = cmp.Or(p.err, err)
}
