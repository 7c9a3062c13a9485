package broadcastcmd

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/monitor"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

// Monitor returns oddci ts monitor.
func Monitor() *cobra.Command {
	var config monitor.Config
	var listen string
	cmd := &cobra.Command{
		Use:   "monitor ADDRESS...",
		Short: "Watch streams, and print each alarm as it is raised or cleared",
		Long: `Monitor makes the checks of ts inspect on several inputs, without end and by the wall
clock. It prints a line of JSON when an input is lost, a check fails, or a carousel
or an application changes, and another when that is over. An input that ends is
opened again. A file is read at once, by its own clock.

Alarms do not change the exit code.

` + addressHelp,
		Example: `  oddci ts monitor udp://239.1.1.1:1234 udp://239.1.1.2:1234 --listen 127.0.0.1:9290
  oddci ts monitor udp://239.1.1.2:1234 --profile hbbtv --ignore 3.4,carousel-change`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config.Addresses = args
			return runMonitor(cmd, config, listen)
		},
	}
	registerRules(cmd, &config.Rules)
	cmd.Flags().Var(duration(&config.For), "for", "stop after this time")
	cmd.Flags().StringVar(&listen, "listen", "", "serve Prometheus metrics at /metrics on this `HOST:PORT`")
	return cmd
}

func runMonitor(cmd *cobra.Command, config monitor.Config, listen string) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	var writeErr error
	lines := json.NewEncoder(cmd.OutOrStdout())
	lines.SetEscapeHTML(false)
	config.OnAlarm = func(alarm monitor.Alarm) {
		if err := lines.Encode(alarm); err != nil {
			writeErr = err
			stop()
		}
	}
	m, err := monitor.Open(ctx, config)
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	defer m.Close()
	log := cliutil.Logger(cmd)
	started := log.Info().Int("inputs", len(config.Addresses))
	if listen != "" {
		listener, err := net.Listen("tcp", listen)
		if err != nil {
			return cliutil.Usagef("--listen: %w: give a free HOST:PORT, such as 127.0.0.1:9290", err)
		}
		routes := http.NewServeMux()
		routes.Handle("GET /metrics", m.Metrics())
		server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
		defer server.Close()
		go func() { _ = server.Serve(listener) }() // it retries until it is closed
		started = started.Str("metrics", "http://"+listener.Addr().String()+"/metrics")
	}
	started.Msg("monitoring")
	if err := m.Run(); err != nil {
		return cliutil.Usagef("%w", err)
	}
	return writeErr
}
