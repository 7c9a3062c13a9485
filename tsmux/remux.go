package tsmux

import "time"

const (
	// A burst stretches the gaps between the input's PCRs, so the remultiplexer adds its own.
	maxRemuxPCRGap PCR = 36 * PCRHz / 1000
	// Receivers buffer less than this, so later packets miss their decoding time.
	maxRemuxDelay = 500 * time.Millisecond
)

// remux moves a stream's packets to the slots of another constant rate. No packet leaves
// earlier than it would have, and each PCR is corrected by its packet's delay.
type remux struct {
	input   *Replay
	warn    func(format string, args ...any)
	slot    stepper
	now     PCR
	waiting *Packet
	content int64 // packets that are not null
	late    bool

	clock struct {
		pid     PID
		counter uint8
		offset  PCR // from slot time to the clock's value
		sentAt  PCR
		running bool
	}
}

func newRemux(input *Replay, rate int64, warn func(string, ...any)) *remux {
	return &remux{input: input, warn: warn, slot: newStepper(PacketBits*PCRHz, rate)}
}

// contentRate returns the bit/s of the input without its null packets, so far.
func (r *remux) contentRate() int64 { return packetRate{r.input.now, r.content}.bitrate(1) }

// Read yields whole packets, and returns early rather than wait for a live input.
func (r *remux) Read(b []byte) (n int, err error) {
	for n+PacketSize <= len(b) {
		if r.waiting == nil {
			if n > 0 && r.input.taken == len(r.input.batch) {
				break
			}
			if err := r.fetch(); err != nil {
				return n, err
			}
			continue
		}
		r.now += PCR(r.slot.next())
		r.fill((*Packet)(b[n:]))
		n += PacketSize
	}
	return n, nil
}

func (r *remux) fetch() error {
	p, err := r.input.Next()
	if err != nil {
		return err
	}
	if p.PID() != PIDNull {
		r.content++
	} else if r.input.clocked() && r.input.taken < len(r.input.batch) {
		return nil
	}
	// A stream without a clock keeps its packets, nulls too, and is only declared to have the rate.
	r.waiting = p
	return nil
}

func (r *remux) fill(p *Packet) {
	delay := r.now - r.input.now
	switch {
	case r.clock.running && r.now-r.clock.sentAt >= maxRemuxPCRGap:
		p.setClockOnly(r.clock.pid, r.clock.counter, r.now+r.clock.offset)
		r.clock.sentAt = r.now
	case 2*delay < -PCR(r.slot.whole):
		p.SetNull()
	default:
		*p, r.waiting = *r.waiting, nil
		if r.input.clocked() {
			r.restamp(p, delay)
		}
	}
}

func (r *remux) restamp(p *Packet, delay PCR) {
	if p.Damaged() {
		return
	}
	pcr, hasPCR := p.PCR()
	if hasPCR {
		p.SetPCR(pcr + delay)
	}
	if c := &r.clock; p.PID() == r.input.meter.pid {
		c.counter = p.Counter()
		if hasPCR {
			c.pid, c.offset, c.sentAt, c.running = p.PID(), pcr-r.input.now, r.now, true
		}
	}
	if delay.Duration() > maxRemuxDelay && !r.late {
		r.warn("the input exceeds the multiplex rate, so its packets leave over %v late: raise the rate", maxRemuxDelay)
	}
	r.late = delay.Duration() > maxRemuxDelay || r.late && delay.Duration() > maxRemuxDelay/10
}
