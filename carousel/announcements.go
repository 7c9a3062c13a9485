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

// tableKey identifies an AIT sub-table or an event on a PID.
type tableKey struct {
	pid tsmux.PID
	id  uint16
}

// seenTables remembers the AITs and events received, to tell changes from repeats.
type seenTables struct {
	aits   map[tableKey][]tsmux.Section
	events map[tableKey]uint64
}

func (r *Receiver) handleAIT(pid tsmux.PID, section tsmux.Section) {
	if r.config.OnAIT == nil || r.selected == nil || !r.programs.sameService(r.selected.pid, pid) || !section.Current() {
		return
	}
	header, from := section.Header(), tableKey{pid, section.Extension()}
	sections, known := r.seen.aits[from]
	if header.Number > header.Last || !known && len(r.seen.aits) >= maxAITs {
		return
	}
	if len(sections) != int(header.Last)+1 || slices.ContainsFunc(sections, func(s tsmux.Section) bool { return s != nil && s.Version() != header.Version }) {
		sections = make([]tsmux.Section, int(header.Last)+1)
	}
	if bytes.Equal(sections[header.Number], section) {
		return
	}
	if r.seen.aits == nil {
		r.seen.aits = map[tableKey][]tsmux.Section{}
	}
	sections[header.Number], r.seen.aits[from] = bytes.Clone(section), sections
	// Joining fails while a section is missing.
	if table, err := tsmux.JoinAIT(sections); err == nil {
		r.config.OnAIT(table)
	}
}

func (r *Receiver) withdrawAITs() {
	for from := range r.seen.aits {
		if r.selected == nil || !r.programs.sameService(r.selected.pid, from.pid) {
			delete(r.seen.aits, from)
			r.config.OnAIT(tsmux.AIT{Type: from.id & 0x7FFF, Test: from.id > 0x7FFF})
		}
	}
}

func (r *Receiver) handleEvents(pid tsmux.PID, section tsmux.Section) {
	if r.config.OnEvent == nil || !r.programs.sameService(r.selectedPID(), pid) {
		return
	}
	for _, event := range dsmcc.ParseEvents(section) {
		from, fingerprint := tableKey{pid, event.ID}, uint64(event.Version)
		if r.config.EventsByData {
			fingerprint += xxhash.Sum64(event.Data)
		}
		if last, seen := r.seen.events[from]; seen && last == fingerprint {
			continue
		}
		if r.seen.events == nil || len(r.seen.events) >= maxEventIDs {
			r.seen.events = map[tableKey]uint64{}
		}
		r.seen.events[from] = fingerprint
		r.config.OnEvent(Event{pid, event.ID, event.Version, r.eventName(from), bytes.Clone(event.Data)})
	}
}

func (r *Receiver) eventName(from tableKey) string {
	for _, e := range r.eventObjects {
		object := e.module.objects[e.ref.Key]
		if pid := r.programs.resolve(r.selectedPID(), object.EventTag); pid != 0 && pid != from.pid {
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
