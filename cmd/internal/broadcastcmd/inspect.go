package broadcastcmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Inspect returns oddci ts inspect.
func Inspect() *cobra.Command {
	var options inspect.Options
	var strict bool
	cmd := &cobra.Command{
		Use:   "inspect IN",
		Short: "Show what a stream holds, and check it against TR 101 290",
		Long: `Inspect lists a stream's network and time, its programs with their languages and
what is on now and next, and its PIDs, carousels, applications and events. It
makes the checks of TR 101 290, and follows each application to its first file.

It reads a live input until --for ends or you press Ctrl-C. Without --strict it
exits 0 even if a check fails.

` + addressHelp,
		Example: `  oddci ts inspect capture.ts
  oddci ts inspect udp://239.1.1.2:1234 --for 10s --profile hbbtv --strict`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			in, err := playout.Open(cmd.Context(), args[0], options.For)
			if err != nil {
				return cliutil.Usagef("%w", err)
			}
			defer in.Close()
			if log := cliutil.Logger(cmd); in.Live() && options.For == 0 && cliutil.IsTerminal(cmd.ErrOrStderr()) {
				log.Info().Msg("reading until the input ends: press Ctrl-C for the report")
			}
			options.Live = in.Live()
			found, err := inspect.Stream(in, options)
			if err != nil {
				return cliutil.Usagef("%s: %w", tsio.Redact(args[0]), err)
			}
			if err := cliutil.Print(cmd, found, printInspection); err != nil {
				return err
			}
			if failed := found.Failed(); strict && len(failed) > 0 {
				return fmt.Errorf("checks failed: %s", strings.Join(failed, ", "))
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.Var(duration(&options.For), "for", "stop after this time")
	registerRules(cmd, &options.Rules)
	flags.Var(positive("RATE", &options.Rate, ""), "mux-rate", "time a stream without PCRs at this constant bit/s")
	flags.BoolVar(&strict, "strict", false, "exit 1 if a check fails")
	return cmd
}

// registerRules adds the flags that inspect and monitor share.
func registerRules(cmd *cobra.Command, rules *inspect.Rules) {
	flags := cmd.Flags()
	flags.Var(profile(&rules.Profile), "profile", "also check the limits of hbbtv, mhp or ginga")
	flags.BoolVar(&rules.DVB, "dvb", false, "require a NIT, SDT, EIT and TDT, and count third priority faults as failures")
	flags.Var(list("CHECK", func(text string) error {
		ids := inspect.CheckIDs()
		at := slices.IndexFunc(ids, func(id string) bool { return strings.EqualFold(id, text) })
		if at < 0 {
			return fmt.Errorf("want one of %s", strings.Join(ids, ", "))
		}
		rules.Ignore = append(rules.Ignore, ids[at])
		return nil
	}), "ignore", "leave out this check, such as 2.4; may be repeated")
}
