package cliutil

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const inherited = "oddci_inherited"

// MarkInherited notes that a flag's value comes from the environment or --config.
func MarkInherited(flag *pflag.Flag) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[inherited] = []string{}
}

// Typed reports whether a flag was on the command line. Settings are shared by all
// commands, so one that does not apply is no mistake, while such a flag is.
func Typed(cmd *cobra.Command, name string) bool {
	flag := cmd.Flag(name)
	return flag.Changed && flag.Annotations[inherited] == nil
}
