package tsmux

import "time"

// DVB allows a carousel's packet to hold parts of this many sections.
const maxSectionParts = 4

// SectionSource supplies the sections of one PID.
type SectionSource interface {
	// NextSection returns the section to send at stream time now, or nil if
	// there is none yet. The caller is done with a section, and has put all of
	// it into packets, by the time it asks for the next.
	NextSection(now time.Duration) Section
}

// SectionFunc adapts a function to a [SectionSource].
type SectionFunc func(now time.Duration) Section

// NextSection implements [SectionSource].
func (f SectionFunc) NextSection(now time.Duration) Section { return f(now) }

// Packer cuts sections into the packets of one PID, back to back.
type Packer struct {
	pid      PID
	source   SectionSource
	maxParts int
	oneStart bool   // no two sections start in one packet
	rest     []byte // of the section being sent
	counter  uint8  // of the next packet
}

// NewPacker returns a packer that reads from source.
func NewPacker(pid PID, source SectionSource) *Packer {
	return &Packer{pid: pid, source: source, maxParts: maxSectionParts}
}

// Pack writes the next packet into p. With nothing to send it leaves p alone and returns false.
func (k *Packer) Pack(p *Packet, now time.Duration) bool { return k.packFrom(p, headerSize, now) }

// packFrom puts the payload at an offset, behind an adaptation field that p already has.
func (k *Packer) packFrom(p *Packet, offset int, now time.Duration) bool {
	unitStart := true
	if len(k.rest) > 0 {
		unitStart = k.continueSection(p[offset:], now)
	} else {
		k.rest = k.source.NextSection(now)
		if len(k.rest) == 0 {
			return false
		}
		k.startSections(p[offset:], 0, now)
	}
	p.setHeader(k.pid, bit(offset > headerSize)*flagAdaptation|flagPayload|k.counter&0x0F)
	p[1] |= bit(unitStart) * flagUnitStart
	k.counter++
	return true
}

// continueSection fills a payload, and reports whether a further section starts in it.
func (k *Packer) continueSection(payload []byte, now time.Duration) bool {
	tail := copy(payload, k.rest)
	k.rest = k.rest[tail:]
	// A further section needs room for the pointer and for its first byte.
	if tail+2 <= len(payload) && k.maxParts > 1 {
		k.rest = k.source.NextSection(now)
		if len(k.rest) > 0 {
			copy(payload[1:], payload[:tail])
			k.startSections(payload, tail, now)
			return true
		}
	}
	stuff(payload[tail:])
	return false
}

// startSections fills a payload that already holds tail bytes of an earlier section.
func (k *Packer) startSections(payload []byte, tail int, now time.Duration) {
	payload[0] = byte(tail)
	free := payload[1+tail:]
	for parts := 1 + min(tail, 1); len(k.rest) > 0; parts++ {
		n := copy(free, k.rest)
		free, k.rest = free[n:], k.rest[n:]
		if len(free) == 0 || parts >= k.maxParts || k.oneStart {
			break
		}
		k.rest = k.source.NextSection(now)
	}
	stuff(free)
}
