package cliutil

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// workFlags name work, or where it comes from or goes. Where a command takes only one
// value of such a flag, a second would drop the first in silence.
var workFlags = []string{
	"input", "range", "data", "image", "program", "require", "format", "record-start", "instance", "block", "from-block",
	"output", "joblog", "record", "boxes", "job", "config",
}

var (
	integerType  = regexp.MustCompile(`^u?int(8|16|32|64)?$`)
	leadingZeros = regexp.MustCompile(`^([-+]?)0+(\d)`)
)

// guardFlags mends two habits of pflag in a command and all below it: that 010 is 8,
// and that a later value replaces an earlier one.
func guardFlags(cmd *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		_, guarded := flag.Value.(*guardedValue)
		integer := integerType.MatchString(flag.Value.Type())
		once := slices.Contains(workFlags, flag.Name) && (integer || flag.Value.Type() == "string")
		if !guarded && (integer || once) {
			flag.Value = &guardedValue{Value: flag.Value, integer: integer, once: once}
		}
	}
	cmd.Flags().VisitAll(guard)
	cmd.PersistentFlags().VisitAll(guard)
	for _, child := range cmd.Commands() {
		guardFlags(child)
	}
}

type guardedValue struct {
	pflag.Value
	integer, once bool
	given         string
}

func (v *guardedValue) Set(text string) error {
	if v.integer {
		text = leadingZeros.ReplaceAllString(text, "$1$2")
	}
	if v.once && v.given != "" && v.given != text {
		return fmt.Errorf("it takes one value, and already has %q: give it once", v.given)
	}
	v.given = text
	return v.Value.Set(text)
}
