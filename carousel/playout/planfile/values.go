package planfile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/internal/yamltext"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// A value reads a node into its place in the plan.
type value func(*yaml.Node) error

// keys has the values of a mapping.
type keys map[string]value

// at gives an error the line of a node, unless it has one from further in.
func at(node *yaml.Node, key string, err error) error {
	if _, placed := errors.AsType[*playout.PlanError](err); err == nil || placed {
		return err
	}
	if key != "" {
		err = fmt.Errorf("%s: %w", key, err)
	}
	return &playout.PlanError{Line: node.Line, Err: err}
}

// entries calls read for each entry of a mapping, in order.
func entries(node *yaml.Node, read func(name string, key, value *yaml.Node) error) error {
	node = yamltext.Unalias(node)
	if yamltext.IsNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return errors.New("want entries of the form name: value, with a space after the colon")
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, err := yamltext.Scalar(pair[0])
		name = strings.TrimSpace(name)
		if err == nil && seen[name] != 0 {
			err = fmt.Errorf("it is in line %d already: keep one of the two", seen[name])
		}
		seen[name] = pair[0].Line
		if err == nil {
			err = read(name, pair[0], pair[1])
		}
		if err != nil {
			return at(pair[0], name, err)
		}
	}
	return nil
}

// read takes keys in any letter case, with hyphens or underscores. It returns the line of each.
func (k keys) read(node *yaml.Node) (lines map[string]int, err error) {
	lines = map[string]int{}
	return lines, entries(node, func(name string, key, value *yaml.Node) error {
		name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
		switch {
		case k[name] == nil:
			return fmt.Errorf("there is no such key here: the keys are %s", strings.Join(slices.Sorted(maps.Keys(k)), ", "))
		case lines[name] != 0:
			return fmt.Errorf("it is in line %d already: keep one of the two", lines[name])
		}
		lines[name] = key.Line
		return k[name](value)
	})
}

// list reads each item. A single value is a list of one.
func list(item value) value {
	return func(node *yaml.Node) error {
		if yamltext.IsNull(node) {
			return nil
		}
		for _, member := range yamltext.Items(node) {
			if err := item(member); err != nil && member == node {
				return err
			} else if err != nil {
				return at(member, "", err)
			}
		}
		return nil
	}
}

// listOf appends each item, as read by the value that item makes.
func listOf[T any](target *[]T, item func(*T) value) value {
	return list(func(node *yaml.Node) error {
		var member T
		err := item(&member)(node)
		*target = append(*target, member)
		return err
	})
}

func parsed[T any](target *T, parse func(string) (T, error)) value {
	return func(node *yaml.Node) error {
		text, err := yamltext.Scalar(node)
		if err == nil {
			*target, err = parse(strings.TrimSpace(text))
		}
		return err
	}
}

func text(target *string) value {
	return parsed(target, func(s string) (string, error) { return s, nil })
}

func number[T ~uint8 | ~uint16 | ~uint32](target *T, least, most T) value {
	return parsed(target, func(s string) (T, error) {
		n, err := playout.ParseNumber(s, uint64(least), uint64(most))
		return T(n), err
	})
}

func id16(target *uint16) value   { return number(target, 1, math.MaxUint16) }
func pid(target *tsmux.PID) value { return number(target, tsmux.FirstFreePID, tsmux.PIDNull-1) }

func rate(target *int64) value {
	return parsed(target, func(s string) (int64, error) {
		var count units.Count
		if err := count.Set(s); err != nil || count > 0 {
			return int64(count), err
		}
		return 0, errors.New("want more than 0 bit/s")
	})
}

func share(target *float64) value {
	return parsed(target, func(s string) (float64, error) {
		var share units.Share
		err := share.Set(s)
		return float64(share), err
	})
}

func duration(target *time.Duration) value {
	return parsed(target, func(s string) (time.Duration, error) {
		d, err := time.ParseDuration(s)
		if err != nil || d < 0 {
			return 0, errors.New("want a duration such as 500ms or 2s")
		}
		return d, nil
	})
}

func choice[T comparable](target *T, options map[string]T) value {
	return parsed(target, func(s string) (option T, _ error) {
		for name, option := range options {
			if strings.EqualFold(name, s) {
				return option, nil
			}
		}
		return option, fmt.Errorf("want %s, not %.40q", strings.Join(slices.Sorted(maps.Keys(options)), ", "), s)
	})
}

// boolean stores whenTrue for a yes, and its opposite for a no.
func boolean(target *bool, whenTrue bool) value {
	return choice(target, map[string]bool{"true": whenTrue, "yes": whenTrue, "on": whenTrue, "false": !whenTrue, "no": !whenTrue, "off": !whenTrue})
}

// location reads an address or a path, which is relative to base.
func location(base string) func(*string) value {
	return func(target *string) value {
		return parsed(target, func(s string) (string, error) {
			if s == "" {
				return "", errors.New("the value is empty")
			}
			if s == tsio.Stdio || tsio.IsNetwork(s) || filepath.IsAbs(s) {
				return s, nil
			}
			return filepath.Join(base, s), nil
		})
	}
}
