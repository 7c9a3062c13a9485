package carousel

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

const (
	maxAITs     = 64
	maxEventIDs = 1 << 16
)

// Event is one firing of a stream event.
type Event struct {
	PID     tsmux.PID
	ID      uint16
	Version uint8
	// Name is what a StreamEvent object calls it, once a wanted one has been received.
	Name string
	Data []byte
}

// source is a PID and one of its sub-tables or events.
type source struct {
	pid tsmux.PID
	id  uint16
}

// notices remembers the AITs and events seen, to tell news from repeats.
type notices struct {
	aits   map[source][]tsmux.Section
	events map[source]uint64
}

func (r *Receiver) takeAIT(pid tsmux.PID, section tsmux.Section) {
	if r.config.OnAIT == nil || r.home == nil || !r.programs.together(r.home.pid, pid) || !section.Current() {
		return
	}
	header, from := section.Header(), source{pid, section.Extension()}
	sections, known := r.notices.aits[from]
	if header.Number > header.Last || !known && len(r.notices.aits) >= maxAITs {
		return
	}
	if len(sections) != int(header.Last)+1 || slices.ContainsFunc(sections, func(s tsmux.Section) bool { return s != nil && s.Version() != header.Version }) {
		sections = make([]tsmux.Section, int(header.Last)+1)
	}
	if bytes.Equal(sections[header.Number], section) {
		return
	}
	if r.notices.aits == nil {
		r.notices.aits = map[source][]tsmux.Section{}
	}
	sections[header.Number], r.notices.aits[from] = bytes.Clone(section), sections
	// A section that has not come yet is no AIT.
	if table, err := tsmux.JoinAIT(sections); err == nil {
		r.config.OnAIT(table)
	}
}

func (r *Receiver) withdrawAITs() {
	for from := range r.notices.aits {
		if r.home == nil || !r.programs.together(r.home.pid, from.pid) {
			delete(r.notices.aits, from)
			r.config.OnAIT(tsmux.AIT{Type: from.id & 0x7FFF, Test: from.id > 0x7FFF})
		}
	}
}

func (r *Receiver) takeEvents(pid tsmux.PID, section tsmux.Section) {
	if r.config.OnEvent == nil || !r.programs.together(r.homePID(), pid) {
		return
	}
	for _, event := range dsmcc.ParseEvents(section) {
		from, mark := source{pid, event.ID}, uint64(event.Version)
		if r.config.EventsByData {
			mark += xxhash.Sum64(event.Data)
		}
		if last, seen := r.notices.events[from]; seen && last == mark {
			continue
		}
		if r.notices.events == nil || len(r.notices.events) >= maxEventIDs {
			r.notices.events = map[source]uint64{}
		}
		r.notices.events[from] = mark
		r.config.OnEvent(Event{pid, event.ID, event.Version, r.eventName(from), bytes.Clone(event.Data)})
	}
}

func (r *Receiver) eventName(from source) string {
	for _, e := range r.eventObjects {
		object := e.module.objects[e.ref.Key]
		if pid := r.programs.resolve(r.homePID(), object.EventTag); pid != 0 && pid != from.pid {
			continue
		}
		for _, named := range object.Events {
			if named.ID == from.id {
				return named.Name
			}
		}
	}
	return ""
}
