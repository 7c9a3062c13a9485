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
	rest     []byte // of the section being sent
	counter  uint8  // of the next packet
}

// NewPacker returns a packer that draws on source.
func NewPacker(pid PID, source SectionSource) *Packer {
	return &Packer{pid: pid, source: source, maxParts: maxSectionParts}
}

// Pack writes the next packet into p. With nothing to send it leaves p alone and returns false.
func (k *Packer) Pack(p *Packet, now time.Duration) bool {
	if len(k.rest) > 0 {
		k.continueSection(p, now)
	} else if k.rest = k.source.NextSection(now); len(k.rest) > 0 {
		k.startSections(p, 0, now)
	} else {
		return false
	}
	k.counter++
	return true
}

func (k *Packer) continueSection(p *Packet, now time.Duration) {
	k.writeHeader(p)
	tail := copy(p[headerSize:], k.rest)
	k.rest = k.rest[tail:]
	// A further section needs room for the pointer and for its first byte.
	if tail+2 <= payloadSize && k.maxParts > 1 {
		if k.rest = k.source.NextSection(now); len(k.rest) > 0 {
			copy(p[headerSize+1:], p[headerSize:headerSize+tail])
			k.startSections(p, tail, now)
			return
		}
	}
	stuff(p[headerSize+tail:])
}

// startSections fills a packet that already holds tail bytes of an earlier section.
func (k *Packer) startSections(p *Packet, tail int, now time.Duration) {
	k.writeHeader(p)
	p[1] |= flagUnitStart
	p[headerSize] = byte(tail)
	free := p[headerSize+1+tail:]
	for parts := 1 + min(tail, 1); len(k.rest) > 0; parts++ {
		n := copy(free, k.rest)
		free, k.rest = free[n:], k.rest[n:]
		if len(free) == 0 || parts >= k.maxParts {
			break
		}
		k.rest = k.source.NextSection(now)
	}
	stuff(free)
}

func (k *Packer) writeHeader(p *Packet) { p.setHeader(k.pid, flagPayload|k.counter&0x0F) }
