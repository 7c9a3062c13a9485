package broadcastcmd

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel"
)

// Build returns oddci carousel build.
func Build() *cobra.Command {
	var f jobFlags
	var output string
	var cycles int64
	cmd := &cobra.Command{
		Use:   "build DIR -o OUT",
		Short: "Write a directory as a transport stream",
		Long: `Build writes DIR as an object carousel in a complete service, with PAT, PMT,
SDT, NIT and AIT. The same tree and flags give the same bytes. The stream ends
once all its cycles and events have been sent.

` + eventsHelp,
		Example: `  oddci carousel build app -o app.ts --profile hbbtv --cycles 3
  oddci carousel build app -o pid.ts --bare --pid 2003 --bitrate 2M`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.options.Cycles = int(min(cycles, math.MaxInt32))
			return f.runService(cmd, output, args)
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the file `OUT`, or - for standard output")
	cmd.Flags().Var(positive("N", &cycles, "1"), "cycles", "how many times to send the carousel")
	f.register(cmd)
	f.registerService(cmd)
	_ = cmd.MarkFlagRequired("output")
	return cmd
}

// Play returns oddci carousel play.
func Play() *cobra.Command {
	var f jobFlags
	var to string
	cmd := &cobra.Command{
		Use:   "play DIR --to ADDRESS",
		Short: "Broadcast a directory in real time",
		Long: `Play sends DIR as an object carousel in a complete service, evenly paced, until
it is stopped. Once on air, a directory that cannot be carried or a bad event line
gives a warning, and the broadcast goes on.

` + addressHelp + "\n\n" + eventsHelp,
		Example: `  oddci carousel play app --to 'udp://239.1.1.1:1234?ttl=4' --profile hbbtv --watch --dir state
  oddci carousel play app --to rtp://127.0.0.1:5004 --event-object events:goal=1 --events -`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.options.Paced = true
			return f.runService(cmd, to, args)
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "the `ADDRESS` to send to")
	f.registerLive(cmd)
	f.register(cmd)
	f.registerService(cmd)
	_ = cmd.MarkFlagRequired("to")
	return cmd
}

func (f *jobFlags) runService(cmd *cobra.Command, output string, dir []string) error {
	f.noAIT = f.noAIT || f.plan.Services[0].Bare
	return f.run(cmd, output, dir)
}

func (f *jobFlags) registerService(cmd *cobra.Command) {
	f.plan.Services = make([]carousel.ServiceConfig, 1)
	flags, s := cmd.Flags(), &f.plan.Services[0]
	flags.Var(positive("RATE", &f.plan.MuxRate, ""), "mux-rate", "the whole stream's constant bit/s (default: just enough)")
	flags.BoolVar(&s.Bare, "bare", false, "leave out the tables and the clock, for another multiplexer")
	flags.Var(pid(&s.PMTPID), "pmt-pid", "the PMT's PID")
	flags.Var(number(&s.ServiceID, 1, math.MaxUint16), "service-id", "the service's id and program number (default 1)")
	flags.Var(number(&s.TransportStreamID, 1, math.MaxUint16), "ts-id", "the transport stream's id (default 1)")
	flags.Var(number(&s.NetworkID, 1, math.MaxUint16), "network-id", "the network's id (default 0xFF01, for private use)")
	flags.StringVar(&s.ServiceName, "service-name", "Carousel", "the service's name as `TEXT`")
	flags.StringVar(&s.ProviderName, "provider-name", "Carousel", "the provider's name as `TEXT`")
	flags.StringVar(&s.NetworkName, "network-name", "Carousel", "the network's name as `TEXT`")
}
