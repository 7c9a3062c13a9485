package broadcastcmd

import (
	"cmp"
	"math"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Insert returns oddci ts insert.
func Insert() *cobra.Command {
	var f jobFlags
	var program uint16
	var output, to string
	cmd := &cobra.Command{
		Use:   "insert IN DIR (-o OUT | --to ADDRESS)",
		Short: "Add a carousel to a running multiplex",
		Long: `Insert puts DIR into the multiplex IN as an object carousel, in place of null
packets, and adds it and its AIT to a program's PMT. Every other packet stays
as it is and where it is. A live input always passes: too few null packets, a directory
that cannot be carried or a bad event line give a warning, and the stream goes on.

` + addressHelp + "\n\n" + eventsHelp,
		Example: `  oddci ts insert tv.ts app -o out.ts --profile hbbtv --bitrate 500k
  oddci ts insert udp://239.1.1.1:1234 app --to udp://239.1.1.2:1234 --program 2 \
      --profile hbbtv --ait merge --watch --dir state`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == tsio.Stdio && f.options.Events == tsio.Stdio {
				return cliutil.Usagef("the stream and --events cannot share standard input: use a named pipe for the events")
			}
			f.plan.From, f.options.Paced, f.app.Programs = args[0], to != "", []uint16{program}
			return f.run(cmd, cmp.Or(to, output), args[1:])
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write to the file `OUT`, or -, as fast as the input comes")
	flags.StringVar(&to, "to", "", "send to this `ADDRESS` in real time")
	flags.Var(number(&program, 1, math.MaxUint16), "program", "the program to add to (default: the first)")
	flags.Var(choice(&f.plan.AIT, map[string]tsmux.AITPolicy{"merge": tsmux.AITMerge, "replace": tsmux.AITReplace}),
		"ait", "keep or drop the applications that the program already has")
	flags.Var(choice(&f.plan.Layer, map[string]tsmux.Layer{"A": tsmux.LayerA, "B": tsmux.LayerB, "C": tsmux.LayerC}),
		"layer", "the ISDB-Tb layer whose null packets are used (default: the PMT's)")
	flags.Var(positive("RATE", &f.plan.MuxRate, ""), "mux-rate", "remultiplex to this constant bit/s, with restamped PCRs")
	f.registerLive(cmd)
	f.register(cmd)
	cmd.MarkFlagsOneRequired("output", "to")
	cmd.MarkFlagsMutuallyExclusive("output", "to")
	return cmd
}
