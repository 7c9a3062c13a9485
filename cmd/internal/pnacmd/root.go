// Package pnacmd is the pna command. It is linked into every box, so it takes in
// nothing of the station.
package pnacmd

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/pna/boot"
)

// Main runs the command line and returns its exit code.
func Main() int {
	// Tasks run in other processes. This one mostly waits, and so should keep little
	// garbage and wake no second thread.
	debug.SetGCPercent(25)
	runtime.GOMAXPROCS(1)
	return cliutil.Execute(Command(), applyEnvironment)
}

// Command returns the pna command.
func Command() *cobra.Command {
	var f Flags
	var isManaged bool
	root := &cobra.Command{
		Use:   "pna --tuner ADDRESS --trust FILE --token-file FILE --dir DIR",
		Short: "Lend this box to an OddCI station",
		Long: `Pna is the agent of a set-top box. It follows a station's broadcast, wakes when its
ticket is drawn, and runs tasks in a sandbox at the lowest CPU priority.

SIGUSR1 pauses it, as when the television is in use, and SIGUSR2 resumes it.
Every flag can also be set as an ODDCI_* variable, such as ODDCI_TOKEN_FILE.`,
		Example: `  pna --tuner /dev/dvb/adapter0/demux0 --trust root.pub --token-file enrol.token --dir /var/lib/pna
  pna boot --tuner udp://239.1.1.1:5000 --trust station.pub --token-file enrol.token --dir /var/lib/pna --hours 22-6`,
		Args:              cobra.NoArgs,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		RunE:              func(cmd *cobra.Command, _ []string) error { return f.runAgent(cmd, isManaged) },
	}
	f.Register(root, root.PersistentFlags())
	cobra.CheckErr(root.MarkPersistentFlagRequired(flagDir))
	root.Flags().BoolVar(&isManaged, boot.ManagedFlag, false, "")
	root.Flag(boot.ManagedFlag).Hidden = true
	root.AddCommand(&cobra.Command{
		Use:   "boot",
		Short: "Take the agent from the broadcast, and run that",
		Long: `Boot is the application manager. It follows the AIT, takes the agent for this
architecture from the carousel, verifies it and runs it with these flags. It keeps
the agent between boots, upgrades it, and falls back if a new one keeps crashing.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.Boot(cmd, 1) },
	}, f.checkCommand())
	return root
}

func applyEnvironment(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		value := os.Getenv("ODDCI_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")))
		// ODDCI_VERSION is a likely name in an installer's environment.
		if _, isCobras := flag.Annotations[cobra.FlagSetByCobraAnnotation]; value != "" && !flag.Changed && !isCobras {
			if refusal := cmd.Flags().Set(flag.Name, value); refusal != nil {
				err = errors.Join(err, fmt.Errorf("in the environment: %w", refusal))
			}
		}
	})
	return err
}
