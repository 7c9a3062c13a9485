package selection

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/oddci/oddci/box"
)

// scaleFlag reads units such as cpu=100,mem=128.
type scaleFlag box.Scale

func (s scaleFlag) Set(text string) error {
	for term := range strings.SplitSeq(strings.ToLower(text), ",") {
		name, digits, _ := strings.Cut(term, "=")
		unit, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		if err != nil {
			return errors.New("want units such as cpu=100,mem=128")
		}
		s[strings.TrimSpace(name)] = unit
	}
	return nil
}

func (s scaleFlag) String() string {
	var terms []string
	for _, name := range slices.Sorted(maps.Keys(s)) {
		terms = append(terms, fmt.Sprintf("%s=%v", name, s[name]))
	}
	return strings.Join(terms, ",")
}

func (scaleFlag) Type() string { return "NAME=N,..." }
