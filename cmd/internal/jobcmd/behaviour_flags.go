package jobcmd

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/internal/units"
)

// behaviourFlags make emulated boxes slow or dishonest.
type behaviourFlags struct{ emulator.Conduct }

func (f *behaviourFlags) register(flags *pflag.FlagSet) {
	flags.Var((*units.Share)(&f.Liars), "liars", "the share of boxes that return wrong results")
	flags.Var((*speeds)(&f.Conduct), "speeds", "spread the boxes' speeds over an N-fold range, or have them follow the cpu attribute (default: all alike)")
	flags.Var((*units.Share)(&f.InUse), "in-use", "the share of the time that a box's TV is on, which slows it 1.65 times")
}

type speeds emulator.Conduct

func (s *speeds) Set(text string) (err error) {
	s.ByCPU = strings.EqualFold(text, box.CPU)
	if s.ByCPU {
		return nil
	}
	s.Spread, err = strconv.ParseFloat(text, 64)
	if err != nil || !(s.Spread >= 1 && s.Spread <= emulator.MaxSpread) {
		return fmt.Errorf("want cpu, or how many times slower the slowest box is, from 1 to %d", emulator.MaxSpread)
	}
	return nil
}

func (*speeds) String() string { return "" }
func (*speeds) Type() string   { return "N|cpu" }
