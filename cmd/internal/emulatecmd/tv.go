package emulatecmd

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/emulator/tv"
)

// TV returns the emulate tv command.
func TV() *cobra.Command {
	var config tv.Config
	cmd := &cobra.Command{
		Use:   "tv --tuner ADDRESS",
		Short: "Play a stream into an HbbTV television in your browser",
		Long: `Tv emulates an HbbTV television on a live stream or a recording. Open the address that
it prints, and the set is on: it follows the AIT, and runs applications from the carousel.
They reach no web server unless you allow it, on the page or with --allow.
The picture is a placeholder.`,
		Example: `  oddci emulate tv --tuner hello.ts --loop
  oddci emulate tv --tuner udp://239.1.1.1:1234 --program 1031 --allow https://apps.example.com`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Tuner == "" {
				return cliutil.Usagef("--tuner is missing: give a recording, or an address such as udp://127.0.0.1:5000")
			}
			set, err := tv.Open(cmd.Context(), config)
			if err != nil {
				return cliutil.Usagef("%w", err)
			}
			type listening struct {
				URL string `json:"url"`
			}
			err = cliutil.Print(cmd, listening{set.URL()}, func(w io.Writer, l listening) {
				fmt.Fprintf(w, "open %s in a browser to switch the set on\n", l.URL)
			})
			if err != nil {
				return err
			}
			return set.Serve()
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Tuner, "tuner", "", "the stream's `ADDRESS`: a file, a pipe, udp:// or rtp://")
	flags.Uint16Var(&config.Program, "program", 0, "come on with the program of number `N` (default: the first)")
	flags.BoolVar(&config.Loop, "loop", false, "play a recording over and over")
	flags.StringArrayVar(&config.Allow, "allow", nil, "let applications load from and talk to the server at this `URL`; may be repeated")
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:8090", "serve the set on this loopback `HOST:PORT`")
	return cmd
}
