package deepg

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/oddci/oddci/box"
)

// MaxAttributes is how many attributes an index adds up. Queries may test any others too.
const MaxAttributes = 8

// levels is a box's attributes in whole units.
type levels [MaxAttributes]uint32

// primary is the place of the primary attribute in levels and axes.
const primary = 0

func (l *levels) sum() (sum uint32) {
	for _, level := range l {
		sum += level
	}
	return sum
}

type axis struct {
	name string
	unit float64
}

func (a axis) level(value float64) uint32 { return box.Level(value, a.unit) }

type axes []axis

func newAxes(scale box.Scale, first string) (axes, error) {
	if len(scale) > MaxAttributes {
		return nil, fmt.Errorf("%d attributes have a unit: at most %d can be added up", len(scale), MaxAttributes)
	}
	names := slices.Sorted(maps.Keys(scale))
	if i := slices.Index(names, cmp.Or(first, box.CPU)); i >= 0 {
		names[primary], names[i] = names[i], names[primary]
	} else if first != "" {
		return nil, fmt.Errorf("the primary attribute %q has no unit: choose one of %v", first, names)
	}
	var all axes
	for _, name := range names {
		unit := scale[name]
		if !(unit > 0) || math.IsInf(unit, 0) {
			return nil, fmt.Errorf("the unit of %s is %v: want a number above 0", name, unit)
		}
		all = append(all, axis{name, unit})
	}
	return all, nil
}

// FitScale completes the given units so that the attributes of these boxes weigh
// about the same. Each new unit is the power of two that puts the median box at 8
// to 16 units, but at least 1 where all values are whole. If there are too many
// attributes it keeps those that most boxes report.
func FitScale(given box.Scale, boxes iter.Seq[*box.Attributes]) box.Scale {
	values := map[string][]float64{}
	for a := range boxes {
		for name, value := range a.Numbers {
			if _, fixed := given[name]; !fixed && value > 0 && name != box.UTCOffset && name != box.ImageCache {
				values[name] = append(values[name], value)
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(values[b]), len(values[a])), cmp.Compare(a, b))
	})
	scale := box.Scale{}
	maps.Copy(scale, given)
	for _, name := range names[:min(len(names), max(MaxAttributes-len(given), 0))] {
		all := values[name]
		slices.Sort(all)
		_, exponent := math.Frexp(all[len(all)/2])
		scale[name] = max(math.Ldexp(1, exponent-4), math.SmallestNonzeroFloat64)
		if !slices.ContainsFunc(all, func(value float64) bool { return value != math.Trunc(value) }) {
			scale[name] = max(scale[name], 1)
		}
	}
	return scale
}

// nop returns how many different boxes with k attributes have the given sum:
// C(sum+k-1, k-1). A query examines no more than that under one sum when values
// are whole units. Counts past the range of an int64 return its maximum.
func nop(sum, k int) int64 {
	if sum < 0 || k < 1 {
		return 0
	}
	count := new(big.Int).Binomial(int64(sum)+int64(k)-1, int64(k)-1)
	if !count.IsInt64() {
		return math.MaxInt64
	}
	return count.Int64()
}
