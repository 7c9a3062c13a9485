package units

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Scale is a unit for each of several attributes, written as cpu=100,mem=128.
type Scale map[string]float64

// Set implements pflag.Value. It adds to the units that are set.
func (s *Scale) Set(text string) error {
	if *s == nil {
		*s = Scale{}
	}
	for term := range strings.SplitSeq(strings.ToLower(text), ",") {
		if strings.TrimSpace(term) == "" {
			continue
		}
		name, digits, _ := strings.Cut(term, "=")
		unit, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil || !(unit > 0) || math.IsInf(unit, 0) {
			return errors.New("want units above 0, such as cpu=100,mem=128")
		}
		(*s)[strings.TrimSpace(name)] = unit
	}
	return nil
}

func (s Scale) String() string {
	var terms []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		terms = append(terms, fmt.Sprintf("%s=%v", name, s[name]))
	}
	return strings.Join(terms, ",")
}

// Type implements pflag.Value.
func (*Scale) Type() string { return "NAME=N,..." }
