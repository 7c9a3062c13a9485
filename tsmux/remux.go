package tsmux

import (
	"slices"
	"time"
)

const (
	// Receivers buffer less than this, so later packets miss their decoding time.
	maxRemuxDelay = 500 * time.Millisecond
)

// remux moves a stream's packets to the slots of another constant rate. No packet leaves
// earlier than it would have, and each PCR says when its packet now leaves.
type remux struct {
	input   *Replay
	warn    func(format string, args ...any)
	slot    stepper
	now     PCR
	waiting *Packet
	content int64 // packets that are not null
	late    bool
	latePES int64
	clocks  []*programClock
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
	due := slices.IndexFunc(r.clocks, func(c *programClock) bool { return c.isDue(r.now, r.input.now) })
	switch {
	case due >= 0:
		c := r.clocks[due]
		p.setClockOnly(c.pid, c.counter, c.stamp(r.now))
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
	at := slices.IndexFunc(r.clocks, func(c *programClock) bool { return c.pid == p.PID() })
	if at < 0 && hasPCR {
		at, r.clocks = len(r.clocks), append(r.clocks, &programClock{pid: p.PID()})
	}
	if at >= 0 {
		r.clocks[at].counter = p.Counter()
	}
	if hasPCR {
		r.clocks[at].observe(pcr, r.input.now, p.Discontinuity() || p.PID() == r.input.meter.pid)
		p.SetPCR(r.clocks[at].stamp(r.now))
	}
	if r.makesLate(p, delay) {
		r.latePES++
	}
	if delay.Duration() > maxRemuxDelay && !r.late {
		r.warn("the input exceeds the multiplex rate, so its packets leave over %v late: raise the rate", maxRemuxDelay)
	}
	r.late = delay.Duration() > maxRemuxDelay || r.late && delay.Duration() > maxRemuxDelay/10
}

// makesLate reports whether p starts a PES packet that came before its decoding time and leaves after it.
func (r *remux) makesLate(p *Packet, delay PCR) bool {
	stamps := p.timestamps()
	if len(stamps) == 0 {
		return false
	}
	decoding := PCR(300 * readTimestamp(stamps[len(stamps)-timestampFieldSize:]))
	return slices.ContainsFunc(r.clocks, func(c *programClock) bool {
		lead := decoding.Sub(r.input.now + c.offset)
		return lead >= 0 && lead < delay
	})
}
