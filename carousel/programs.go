package carousel

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	maxPrograms     = 1024
	tagDeferredTags = 0x15
)

type program struct {
	tsmux.PMT
	section tsmux.Section
}

func (p program) has(pid tsmux.PID) bool {
	return slices.ContainsFunc(p.Components, func(c tsmux.Component) bool { return c.PID == pid })
}

// programs is what the PMTs say, by program number.
type programs []program

// handle records a PMT, and reports whether it has changed.
func (ps *programs) handle(section tsmux.Section) bool {
	i, known := ps.search(section.Extension())
	if !section.Current() || known && bytes.Equal((*ps)[i].section, section) || !known && len(*ps) == maxPrograms {
		return false
	}
	section = bytes.Clone(section)
	pmt, err := tsmux.ParsePMT(section)
	if err != nil {
		return false
	}
	if !known {
		*ps = slices.Insert(*ps, i, program{})
	}
	(*ps)[i] = program{pmt, section}
	return true
}

func (ps programs) search(number uint16) (int, bool) {
	return slices.BinarySearchFunc(ps, number, func(p program, number uint16) int { return cmp.Compare(p.Program, number) })
}

func (ps programs) lists(pid tsmux.PID) bool {
	return slices.ContainsFunc(ps, func(p program) bool { return p.has(pid) })
}

// streamType returns what a PID is announced as, or 0.
func (ps programs) streamType(pid tsmux.PID) uint8 {
	for _, p := range ps {
		if i := slices.IndexFunc(p.Components, func(c tsmux.Component) bool { return c.PID == pid }); i >= 0 {
			return p.Components[i].Type
		}
	}
	return 0
}

func carriesCarousels(streamType uint8) bool {
	return streamType == tsmux.StreamTypeCarousel || streamType == tsmux.StreamTypeDSMCC
}

// sameService reports whether pid may belong to the same service as the carousel's PID. It
// may if no PMT lists the carousel, or if its program has deferred association tags.
func (ps programs) sameService(selected, pid tsmux.PID) bool {
	return pid == selected || !ps.lists(selected) || slices.ContainsFunc(ps, func(p program) bool {
		if !p.has(selected) {
			return false
		}
		_, defers := p.Descriptors.Find(tagDeferredTags)
		return defers || p.has(pid)
	})
}

// firstCarousel returns the first PID announced as having a DSI, or 0.
func (ps programs) firstCarousel() tsmux.PID {
	for _, p := range ps {
		for _, c := range p.Components {
			if !carriesCarousels(c.Type) {
				continue
			}
			if _, ok := c.Descriptors.Find(tsmux.TagCarouselIdentifier); ok {
				return c.PID
			}
		}
	}
	return 0
}

// resolve returns the PID that an association tag means in the selected PID's program, or 0.
func (ps programs) resolve(selected tsmux.PID, tag uint16) tsmux.PID {
	for _, p := range ps {
		if !p.has(selected) {
			continue
		}
		if pid := p.tagged(tag); pid != 0 {
			return pid
		}
		if i, ok := ps.search(p.deferred(tag)); ok {
			return ps[i].tagged(tag)
		}
	}
	return 0
}

// tagged returns the PID with an association tag or, failing that, with its low byte as component tag.
func (p program) tagged(tag uint16) (pid tsmux.PID) {
	for _, c := range p.Components {
		for _, d := range c.Descriptors {
			if d.Tag == tsmux.TagAssociationTag && len(d.Data) >= 2 && field.NewReader(d.Data).U16() == tag {
				return c.PID
			}
		}
		if component, ok := c.Tag(); ok && component == uint8(tag) {
			pid = cmp.Or(pid, c.PID)
		}
	}
	return pid
}

// deferred returns the number of the program that carries a tag for this one, or 0.
//
//	tags<8>{tag:16} transport_stream_id:16 program_number:16
func (p program) deferred(tag uint16) uint16 {
	for _, d := range p.Descriptors {
		r := field.NewReader(d.Data)
		tags, _, number := field.NewReader(r.Bytes8()), r.U16(), r.U16()
		for d.Tag == tagDeferredTags && tags.Len() >= 2 {
			if tags.U16() == tag {
				return number
			}
		}
	}
	return 0
}
