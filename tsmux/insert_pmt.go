package tsmux

import (
	"bytes"
	"time"
)

const (
	maxQueuedBytes = 4 * MaxSectionSize
	pcrFieldEnd    = headerSize + 2 + 6
)

// pmtRelay repacks the sections of the PMT's PID, with edited programs' PMTs rewritten. It uses
// that PID's own packets, and null packets for what no longer fits.
type pmtRelay struct {
	packer  *Packer
	queue   []byte // whole sections, back to back
	sending []byte
	layer   Layer
	// started is set by the first section that begins, so that no section is cut.
	started bool
	// rewritten is the program's PMT as it goes out.
	rewritten Section
	// early is set if the rewritten PMT was queued before the input's had fully arrived.
	early bool
}

func newPMTRelay(pid PID) *pmtRelay {
	r := new(pmtRelay)
	r.packer = NewPacker(pid, r)
	return r
}

// push queues a section, unless the queue is full or already holds it.
func (r *pmtRelay) push(section Section) {
	if len(r.queue)+len(section) <= maxQueuedBytes && !bytes.Contains(r.queue, section) {
		r.queue = append(r.queue, section...)
	}
}

func (r *pmtRelay) NextSection(time.Duration) Section {
	if len(r.queue) == 0 {
		return nil
	}
	size := sectionSize(r.queue)
	r.sending = append(r.sending[:0], r.queue[:size]...)
	r.queue = append(r.queue[:0], r.queue[size:]...)
	return r.sending
}

func (r *pmtRelay) pending() bool { return len(r.queue) > 0 || len(r.packer.rest) > 0 }

// refill replaces the payload of one of the PID's own packets, and reports whether p is in use.
func (r *pmtRelay) refill(p *Packet, now time.Duration) bool {
	if !r.pending() && p.UnitStart() && len(r.rewritten) > 0 {
		// A long PMT starts here. Waiting for its end would waste this packet.
		r.push(r.rewritten)
		r.early = true
	}
	pcr, hasPCR := p.PCR()
	if !hasPCR {
		return r.packer.Pack(p, now)
	}
	// The program's clock shares the PID, and stays where it is.
	discontinuity := p[5] & flagDiscontinuity
	p.setClockOnly(r.packer.pid, r.packer.counter-1, pcr)
	p[5] |= discontinuity
	packed := r.packer.packFrom(p, pcrFieldEnd, now)
	if packed {
		p[4] = pcrFieldEnd - headerSize - 1
	}
	return true
}
