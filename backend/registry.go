package backend

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Factory makes a plugin for a job whose blocks and crews are laid out, and none
// started. Its error refuses the job.
type Factory func(Job, Settings) (Plugin, error)

var registry = struct {
	sync.RWMutex
	factories map[string]Factory
}{factories: map[string]Factory{}}

// Register makes a plugin known, usually from its package's init function. It
// panics if the name is taken.
func Register(name string, factory Factory) {
	registry.Lock()
	defer registry.Unlock()
	if _, taken := registry.factories[name]; taken {
		panic("backend: two plugins are called " + name)
	}
	registry.factories[name] = factory
}

// Registered returns the plugins of this build, by name.
func Registered() map[string]Factory {
	registry.RLock()
	defer registry.RUnlock()
	return maps.Clone(registry.factories)
}

// Defaults names the plugins that a station adds to its jobs.
type Defaults struct {
	Sizer    string   // for a job with automatic chunks and no Sizer of its own
	Verifier string   // for a job without a Verifier of its own, if it has a quorum or may get strangers' boxes
	Always   []string // for every job
}

// Settings are one plugin's settings for one job, as the user typed them.
type Settings map[string]string

// Read parses each setting into the variable of its name, which keeps its value
// where there is no setting. A setting without a variable is an error.
//
//	period, weight := time.Minute, 0.5
//	err := settings.Read(backend.Duration("period", &period), backend.Number("weight", &weight))
func (s Settings) Read(variables ...Setting) error {
	var names []string
	for _, v := range variables {
		names = append(names, v.name)
		if text, set := s[v.name]; set && !v.parse(strings.TrimSpace(text)) {
			return fmt.Errorf("setting %s is %.80q: want %s", v.name, text, v.want)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no setting %.80q: the settings are %v", name, names)
		}
	}
	return nil
}

// Setting ties a name to a variable, for [Settings.Read].
type Setting struct {
	name, want string
	parse      func(string) bool
}

func setting[T any](name, want string, variable *T, parse func(string) (T, error), valid func(T) bool) Setting {
	return Setting{name, want, func(text string) bool {
		value, err := parse(text)
		if err != nil || valid != nil && !valid(value) {
			return false
		}
		*variable = value
		return true
	}}
}

// Number is a setting such as 0.5, never negative.
func Number(name string, variable *float64) Setting {
	parse := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	return setting(name, "a number such as 0.5", variable, parse, func(f float64) bool { return f >= 0 && !math.IsInf(f, 0) })
}

// Count is a setting such as 3, never negative.
func Count(name string, variable *int) Setting {
	return setting(name, "a whole number such as 3", variable, strconv.Atoi, func(n int) bool { return n >= 0 })
}

// Duration is a setting such as 90s, never negative.
func Duration(name string, variable *time.Duration) Setting {
	return setting(name, "a duration such as 90s", variable, time.ParseDuration, func(d time.Duration) bool { return d >= 0 })
}

// Switch is a setting that is true or false.
func Switch(name string, variable *bool) Setting {
	return setting(name, "true or false", variable, strconv.ParseBool, nil)
}

// Text is a setting of any form.
func Text(name string, variable *string) Setting {
	return setting(name, "text", variable, func(text string) (string, error) { return text, nil }, nil)
}
