package deepg

import (
	"fmt"
	"maps"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/units"
)

// Name is the plugin's name. It wakes the weakest boxes that suffice and, among
// a crew's members, gives each task to the weakest that is free. Its settings:
//
//	units    such as "mem=2,gpu=0.001", on top of the defaults of [WakeupScale]
//	primary  the attribute that orders boxes of one sum (cpu)
//	place    false leaves the dealing of tasks to another plugin
const Name = "deepg"

func init() { backend.Register(Name, newPlugin) }

// WakeupScale completes the given units for a wakeup, which has to go on air
// before the audience is known. By default 1 MHz counts as much as 1 MiB or
// 100 kbit/s, and a core as 500 MHz.
func WakeupScale(given box.Scale) box.Scale {
	scale := box.Scale{box.CPU: 1, box.Memory: 1, box.Bandwidth: 100, box.Cores: 0.002}
	maps.Copy(scale, given)
	return scale
}

func newPlugin(_ backend.Job, settings backend.Settings) (backend.Plugin, error) {
	var text, first string
	place := true
	if err := settings.Read(backend.Text("units", &text), backend.Text("primary", &first), backend.Switch("place", &place)); err != nil {
		return backend.Plugin{}, err
	}
	var given units.Scale
	if err := given.Set(text); err != nil {
		return backend.Plugin{}, fmt.Errorf("setting units is %.80q: %w", text, err)
	}
	scale := WakeupScale(box.Scale(given))
	axes, err := newAxes(scale, first)
	if err != nil {
		return backend.Plugin{}, err
	}
	plugin := backend.Plugin{Selector: selector(scale)}
	if place {
		plugin.Allocator = func(backend.Crew) backend.Allocator {
			return &allocator{idle: newIndex[backend.Member](axes), working: newIndex[backend.Member](axes)}
		}
	}
	return plugin, nil
}

type selector box.Scale

func (s selector) Shape(_ backend.Crew, instance *backend.InstanceSpec) {
	instance.Scale = box.Scale(s)
}

// allocator indexes the members that have room, by whether a task would start at once.
type allocator struct {
	idle, working *Index[backend.Member]
}

func (a *allocator) Update(m backend.Member) {
	switch {
	case !m.Present() || m.Room() == 0:
		a.idle.Remove(m)
		a.working.Remove(m)
	case m.Leases() < m.Cores():
		a.working.Remove(m)
		a.idle.Set(m, m.Attributes())
	default:
		a.idle.Remove(m)
		a.working.Set(m, m.Attributes())
	}
}

func (a *allocator) Pick(d backend.Demand) backend.Member {
	if m := weakestAllowed(a.idle, d); m != nil {
		return m
	}
	return weakestAllowed(a.working, d)
}

func weakestAllowed(members *Index[backend.Member], d backend.Demand) backend.Member {
	for count := 1; ; count *= 4 {
		found := members.Find(d.Block().Spec().Require, count).Boxes
		for _, m := range found {
			if d.Allows(m) {
				return m
			}
		}
		if len(found) < count {
			return nil
		}
	}
}
