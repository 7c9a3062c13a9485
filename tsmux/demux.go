package tsmux

import "bytes"

// Fault is something wrong with a PID.
type Fault uint8

// The faults that a [Demux] reports.
const (
	FaultContinuity Fault = iota + 1 // a packet is lost, out of order or sent more than twice
	FaultTransport                   // a packet is marked as damaged
	FaultCRC                         // a section is corrupt
)

// Demux reassembles the sections of every PID. It skips null packets,
// duplicates, PES and scrambled payloads, and delivers each repeat of a section.
type Demux struct {
	// Filter, if set, chooses the PIDs to read. It is asked for every packet.
	Filter func(PID) bool
	// OnFault, if set, is told what was dropped.
	OnFault func(PID, Fault)

	handle func(PID, Section)
	pids   [pidCount]*assembler
}

// NewDemux returns a demultiplexer that calls handle with each valid section.
// The section's memory is reused after the call.
func NewDemux(handle func(PID, Section)) *Demux { return &Demux{handle: handle} }

// assembler is the state of one PID.
type assembler struct {
	continuity
	partial []byte // empty between sections
}

// Feed takes the stream's next packet.
func (d *Demux) Feed(p *Packet) {
	pid := p.PID()
	if pid == PIDNull && !p.Damaged() || d.Filter != nil && !d.Filter(pid) {
		return
	}
	if p.Damaged() {
		// Even its PID may be wrong. The counter of the next packet shows the gap.
		d.fault(pid, FaultTransport)
		return
	}
	a := d.pids[pid]
	if a == nil {
		a = new(assembler)
		d.pids[pid] = a
	}
	order, legal := a.follow(p)
	if !legal {
		d.fault(pid, FaultContinuity)
	}
	if order == afterGap || p.Scrambled() {
		a.partial = a.partial[:0]
	}
	if payload := p.Payload(); order != repeated && len(payload) > 0 && !p.Scrambled() {
		d.read(pid, a, payload, p.UnitStart())
	}
}

func (d *Demux) read(pid PID, a *assembler, payload []byte, unitStart bool) {
	if !unitStart {
		d.extend(pid, a, payload)
		return
	}
	start := 1 + int(payload[0])
	if start > len(payload) || bytes.HasPrefix(payload, pesStartCode) {
		a.partial = a.partial[:0]
		return
	}
	d.extend(pid, a, payload[1:start])
	a.partial = a.partial[:0]
	for rest := payload[start:]; len(rest) > 0 && rest[0] != stuffing; {
		if len(rest) < shortHeaderSize || len(rest) < sectionSize(rest) {
			a.partial = append(a.partial, rest...)
			return
		}
		size := sectionSize(rest)
		d.deliver(pid, rest[:size:size])
		rest = rest[size:]
	}
}

// extend adds to the partial section, if there is one.
func (d *Demux) extend(pid PID, a *assembler, more []byte) {
	if len(a.partial) == 0 {
		return
	}
	a.partial = append(a.partial, more...)
	if len(a.partial) < shortHeaderSize {
		return
	}
	if size := sectionSize(a.partial); len(a.partial) >= size {
		d.deliver(pid, a.partial[:size:size])
		a.partial = a.partial[:0]
	}
}

func (d *Demux) deliver(pid PID, section Section) {
	if section.Valid() {
		d.handle(pid, section)
	} else {
		d.fault(pid, FaultCRC)
	}
}

func (d *Demux) fault(pid PID, fault Fault) {
	if d.OnFault != nil {
		d.OnFault(pid, fault)
	}
}
