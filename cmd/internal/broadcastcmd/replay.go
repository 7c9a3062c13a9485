package broadcastcmd

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/tsmux"
)

type played struct {
	Seconds float64 `json:"seconds"`
}

// Replay returns oddci ts play.
func Replay() *cobra.Command {
	var config tsmux.ReplayConfig
	var to string
	var limit time.Duration
	cmd := &cobra.Command{
		Use:   "play FILE --to ADDRESS",
		Short: "Send a recorded stream in real time",
		Long:  "Play sends FILE at the pace of its PCRs.\n\n" + addressHelp,
		Example: `  oddci ts play capture.ts --to udp://239.1.1.1:1234 --loop
  oddci ts play bare.ts --to rtp://127.0.0.1:5004 --mux-rate 2M --for 30s`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkJSON(cmd, to); err != nil {
				return err
			}
			length, err := playout.Replay(cmd.Context(), args[0], to, config, limit, cliutil.Logger(cmd))
			return report(cmd, to, played{length.Seconds()}, err, func(w io.Writer, p played) {
				fmt.Fprintf(w, "played %.2f s of stream\n", p.Seconds)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&to, "to", "", "the `ADDRESS` to send to")
	flags.BoolVar(&config.Loop, "loop", false, "start over at the end, with continuous counters and timestamps")
	flags.Var(duration(&limit), "for", "stop after this time")
	flags.Var(positive("RATE", &config.Rate, ""), "mux-rate", "send at this bit/s, as a stream without PCRs needs")
	_ = cmd.MarkFlagRequired("to")
	return cmd
}
