package tsmux

import (
	"slices"

	"github.com/oddci/oddci/internal/field"
)

// The PIDs that neither DVB nor ISDB reserves.
const (
	firstSafePID PID = 0x0030
	lastSafePID  PID = 0x1FC7
)

// Host is a program that an [Inserter] adds to, as it was at one moment.
type Host struct {
	PMT      PMT
	Programs []uint16 // every program of the multiplex
	Layer    Layer    // 0 unless the input is an ISDB-Tb broadcast stream
	// Bitrate is the whole output's rate. NullRate is the part that can be
	// replaced, and is negative if the input exceeds InsertConfig.MuxRate.
	Bitrate, NullRate int64

	policy   AITPolicy
	aitTypes map[PID][]uint16
	used     *pidSet // by the input
	shared   *pidSet // with other programs
	reserved pidSet
	tags     [256]bool
}

// UsesPID reports whether the input has carried or listed a PID.
func (h *Host) UsesPID(pid PID) bool { return h.used[pid] }

// UsesTag reports whether the program has a stream with the component tag.
func (h *Host) UsesTag(tag uint8) bool { return usesTag(h.PMT, tag) }

// UsesCarouselID reports whether the program has a carousel with the id.
func (h *Host) UsesCarouselID(id uint32) bool { return h.PMT.hasCarousel(id) }

// FreePID reserves and returns the first unused PID from the given one on, or PIDNull if none is left.
func (h *Host) FreePID(from PID) PID {
	const span = lastSafePID - firstSafePID + 1
	for i := range span {
		pid := firstSafePID + (max(from, firstSafePID)-firstSafePID+i)%span
		if !h.used[pid] && !h.reserved[pid] {
			h.reserved[pid] = true
			return pid
		}
	}
	return PIDNull
}

// FreeTag reserves and returns the first component tag that the program does not use, from the given one on.
func (h *Host) FreeTag(from uint8) uint8 {
	tag := from
	for h.tags[tag] || usesTag(h.PMT, tag) {
		tag++
		if tag == from {
			break
		}
	}
	h.tags[tag] = true
	return tag
}

// FreeCarouselID returns the lowest id that none of the program's carousels has.
// Receivers tell carousels apart, and cache their modules, by id.
func (h *Host) FreeCarouselID() uint32 {
	id := uint32(1)
	for h.PMT.hasCarousel(id) {
		id++
	}
	return id
}

// ExistingAIT returns the PID of the AIT that one of the given type joins or
// replaces, if that PID is the program's alone. It is the best PID for the new AIT.
func (h *Host) ExistingAIT(appType uint16) (PID, bool) {
	pid, ok := h.aitFor(appType)
	return pid, ok && !h.shared[pid]
}

// aitFor returns the PID of the existing AIT that a new one of the given type merges with or replaces.
func (h *Host) aitFor(appType uint16) (PID, bool) {
	aits := h.aitComponents()
	for _, c := range aits {
		if slices.Contains(h.aitTypes[c.PID], appType) || slices.Contains(signalledTypes(c), appType) {
			return c.PID, true
		}
	}
	if len(aits) > 0 && h.policy == AITReplace {
		return aits[0].PID, true
	}
	return 0, false
}

func (h *Host) aitComponents() []Component {
	return slices.DeleteFunc(slices.Clone(h.PMT.Components), func(c Component) bool {
		return !signalsAIT(c) && (c.Type != StreamTypeAIT || h.aitTypes[c.PID] == nil)
	})
}

func signalsAIT(c Component) bool {
	_, signalled := c.Descriptors.Find(TagApplicationSignalling)
	return signalled
}

func signalledTypes(component Component) (types []uint16) {
	data, _ := component.Descriptors.Find(TagApplicationSignalling)
	for r := field.NewReader(data); r.Len() > 0; r.U8() {
		types = append(types, r.U16()&0x7FFF)
	}
	return types
}

func usesTag(pmt PMT, tag uint8) bool {
	return slices.ContainsFunc(pmt.Components, func(c Component) bool {
		own, tagged := c.Tag()
		association, _ := c.Descriptors.Find(TagAssociationTag)
		return tagged && own == tag || len(association) >= 2 && association[1] == tag
	})
}
