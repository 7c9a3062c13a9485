package broadcastcmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/carousel/playout/planfile"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/tsmux/tsio"
)

type playoutFlags struct {
	planfile.Config
	output string
	check  bool
	server apiServer
}

// Playout returns oddci playout.
func Playout() *cobra.Command {
	var f playoutFlags
	cmd := &cobra.Command{
		Use:   "playout PLAN",
		Short: "Keep a plan of carousels and applications on air",
		Long: `Playout puts the carousels, feeds and applications of the YAML file PLAN on air,
inside a multiplex or in one of their own. SIGHUP reads the plan again, and only
what differs changes. A bad plan is refused, and the last good one stays.

  from: udp://239.1.1.1:1234
  to: [udp://239.1.1.2:1234]
  carousels:
    apps: {dir: apps, bitrate: 400k, events: {cues: {goal: 1}}}
  applications:
    - {name: Menu, profile: hbbtv, programs: [1, 3], carousel: apps,
       entry: menu/index.html, org-id: 19, app-id: 1, priority: 7}

` + addressHelp,
		Example: `  oddci playout plan.yaml --check
  oddci playout plan.yaml --dir state --listen 127.0.0.1:8081
  oddci playout plan.yaml --from tv.ts -o out.ts`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			f.Path, f.Options.Log = args[0], cliutil.Logger(cmd)
			if f.output != "" {
				f.To = []string{f.output}
			}
			if f.check {
				return f.checkPlan(cmd)
			}
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.From, "from", "", "insert into the multiplex at `ADDRESS`, whatever the plan says")
	flags.StringVarP(&f.output, "output", "o", "", "write to the file `OUT`, or -, as fast as the input comes")
	flags.StringArrayVar(&f.To, "to", nil, "send to this `ADDRESS` in real time, whatever the plan says; may be repeated")
	flags.StringVar(&f.Options.StateDir, "dir", "", "keep versions, the API's token and the plan on air in the directory `STATE`")
	flags.Var(duration(&f.Options.For), "for", "stop after this time")
	flags.BoolVar(&f.check, "check", false, "only check the plan and its directories, and an input that is a file")
	f.server.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("output", "to")
	return cmd
}

func (f *playoutFlags) checkPlan(cmd *cobra.Command) error {
	// The directory may belong to the engine that is on air.
	f.Options.StateDir, f.Options.Output = "", io.Discard
	keeper, err := planfile.Open(f.Config)
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	defer keeper.Close()
	fitted, err := keeper.Check(cmd.Context())
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	status := keeper.Status()
	status.OnAir = false
	return cliutil.Print(cmd, status, func(w io.Writer, s playout.Status) {
		printStatus(w, s)
		if fitted {
			fmt.Fprintf(w, "%s is valid\n", f.Path)
		} else {
			fmt.Fprintf(w, "%s is valid; whether it fits the live input shows on air, or with --from and a recording\n", f.Path)
		}
	})
}

func (f *playoutFlags) run(cmd *cobra.Command) error {
	// A SIGHUP that comes while the plan is being read must not end the process.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	signal.Ignore(syscall.SIGPIPE) // a reader that leaves costs only its own output

	// An API is of use only on a stream that runs in real time.
	f.Options.Paced = f.output == "" || f.server.listen != ""
	if !f.Options.Paced && f.Options.For == 0 {
		f.Options.Cycles = 1
	}
	keeper, err := planfile.Open(f.Config)
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	defer keeper.Close()
	output := ""
	if slices.Contains(keeper.Status().To, tsio.Stdio) {
		output = tsio.Stdio
	}
	if err := checkJSON(cmd, output); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	closeServer, err := f.server.start(ctx, keeper, f.Options.Log)
	if err != nil {
		return err
	}
	defer closeServer()
	reloaded := make(chan struct{})
	go func() {
		defer close(reloaded)
		reloadAtSignals(ctx, keeper, hangups)
	}()
	err = keeper.Run(ctx)
	stop()
	<-reloaded
	return report(cmd, output, keeper.Status(), err, func(w io.Writer, s playout.Status) {
		printStatus(w, s)
		fmt.Fprintf(w, "sent %d packets in %.2f s of stream\n", s.Packets, s.Seconds)
	})
}

func reloadAtSignals(ctx context.Context, keeper *planfile.Keeper, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			_ = keeper.Reload() // it logs a refusal
		}
	}
}

func printStatus(w io.Writer, s playout.Status) {
	for _, c := range s.Carousels {
		c.Program, c.AITPID = 0, 0
		fmt.Fprintf(w, "carousel %s, in programs %v: %v\n", cliutil.Visible(c.Name), c.Programs, c)
	}
	for _, feed := range s.Feeds {
		fmt.Fprintf(w, "feed %s, from %s\n", cliutil.Visible(feed.Name), cliutil.Visible(feed.From))
	}
	for _, program := range s.Programs {
		var names []string
		for _, app := range program.Applications {
			names = append(names, fmt.Sprintf("%q %s", app.Name, strings.ToLower(app.Control)))
		}
		if start, _ := program.Start("priority:"); start != "" {
			fmt.Fprintf(w, "program %d: %s; %s\n", program.Number, strings.Join(names, ", "), start)
		} else if len(names) > 0 {
			fmt.Fprintf(w, "program %d: %s; sets start none by themselves\n", program.Number, strings.Join(names, ", "))
		}
	}
}
