// Package broadcastcmd holds the commands that make, change, play and inspect transport streams.
package broadcastcmd

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/tsmux"
)

// value is a flag that parses its text with a function.
type value struct {
	kind, text string
	parse      func(string) error
}

func (v *value) String() string { return v.text }
func (v *value) Type() string   { return v.kind }

func (v *value) Set(text string) error {
	v.text = text
	return v.parse(text)
}

func number[T ~uint8 | ~uint16 | ~uint32](target *T, least, most T) *value {
	return &value{kind: "N", parse: func(text string) error {
		n, err := playout.ParseNumber(text, uint64(least), uint64(most))
		*target = T(n)
		return err
	}}
}

func pid(target *tsmux.PID) *value { return number(target, tsmux.FirstFreePID, tsmux.PIDNull-1) }

// positive is a count or a rate above zero.
func positive(kind string, target *int64, preset string) *value {
	v := &value{kind: kind, parse: func(text string) error {
		if err := (*units.Count)(target).Set(text); err != nil || *target > 0 {
			return err
		}
		return errors.New("want more than 0")
	}}
	if preset != "" {
		_ = v.Set(preset) // a constant
	}
	return v
}

func duration(target *time.Duration) *value {
	v := &value{kind: "D", parse: func(text string) (err error) {
		*target, err = time.ParseDuration(text)
		if err != nil || *target < 0 {
			return errors.New("want a duration such as 500ms, 30s or 2h")
		}
		return nil
	}}
	if *target != 0 {
		v.text = target.String()
	}
	return v
}

// parsed is a flag that a library function reads.
func parsed[T any](kind, preset string, target *T, parse func(string) (T, error)) *value {
	return &value{kind: kind, text: preset, parse: func(text string) (err error) {
		*target, err = parse(text)
		return err
	}}
}

func profile(target *carousel.Profile) *value {
	return parsed("PROFILE", "generic", target, carousel.ParseProfile)
}

func choice[T comparable](target *T, options map[string]T) *value {
	names := slices.Sorted(maps.Keys(options))
	return &value{kind: strings.Join(names, "|"), parse: func(text string) error {
		for name, option := range options {
			if strings.EqualFold(name, text) {
				*target = option
				return nil
			}
		}
		return fmt.Errorf("want %s", strings.Join(names, " or "))
	}}
}
