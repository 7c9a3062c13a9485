package monitor

import (
	"time"

	"github.com/oddci/oddci/tsmux"
)

// Packets arrive in bursts, and a busy machine reads them late. So the time between two PCRs is
// shared evenly among their packets, as it was at the multiplexer, and the wall clock checks the
// PCRs: where they are missing, jump or fall behind it, its time counts.

const (
	// The stream may fall this far behind the wall clock before the delay counts as a gap.
	jitterLimit = 500 * time.Millisecond
	// The sender's clock may be slow by one part in so many.
	driftAllowance = 1000
	// Packets wait for the next PCR for this long, and in this number, at most.
	maxPCRWait = jitterLimit + 100*time.Millisecond
	maxPending = 1 << 15
)

type arrival struct {
	packet tsmux.Packet
	at     time.Duration // by the wall clock
}

// clock times the packets of a live input. The times that it gives never run backwards.
type clock struct {
	feed    func(*tsmux.Packet, time.Duration)
	pending []arrival

	now     time.Duration // given to the latest packet
	arrived time.Duration // when that packet came
	lag     time.Duration // of now behind the wall clock

	hasPCR bool
	pid    tsmux.PID
	pcr    tsmux.PCR
	// The time that the last PCR was given, and when it came.
	pcrTime, pcrArrived time.Duration
}

// resume leaves the time until at out of the stream's, and starts afresh with the next PCR.
func (c *clock) resume(at time.Duration) { c.arrived, c.lag, c.hasPCR = at, 0, false }

func (c *clock) add(p *tsmux.Packet, at time.Duration) {
	c.pending = append(c.pending, arrival{*p, at})
	pcr, ok := p.PCR()
	sameClock := c.hasPCR && p.PID() == c.pid
	if !ok || p.Damaged() || c.hasPCR && !sameClock && at-c.pcrArrived < jitterLimit {
		if len(c.pending) == maxPending {
			c.releaseAsArrived()
		}
		return
	}
	step := pcr.Sub(c.pcr).Duration()
	if sameClock && !p.Discontinuity() && step > 0 && step < at-c.pcrArrived+jitterLimit {
		c.releaseEvenly(max(c.pcrTime+step-c.now, 0), at)
	} else {
		c.releaseAsArrived()
	}
	c.hasPCR, c.pid, c.pcr, c.pcrTime, c.pcrArrived = true, p.PID(), pcr, c.now, at
}

// tick releases the packets that have waited too long for a PCR.
func (c *clock) tick(at time.Duration) {
	if len(c.pending) > 0 && at-c.pending[0].at > maxPCRWait {
		c.releaseAsArrived()
	}
}

func (c *clock) releaseEvenly(span, at time.Duration) {
	elapsed := at - c.arrived
	c.lag = max(c.lag+elapsed-elapsed/driftAllowance-span, 0)
	if c.lag > jitterLimit {
		c.now, c.lag = c.now+c.lag, 0
	}
	for i := range c.pending {
		c.feed(&c.pending[i].packet, c.now+span*time.Duration(i+1)/time.Duration(len(c.pending)))
	}
	c.now, c.arrived, c.pending = c.now+span, at, c.pending[:0]
}

func (c *clock) releaseAsArrived() {
	for i := range c.pending {
		at := max(c.pending[i].at, c.arrived)
		c.now, c.arrived = c.now+at-c.arrived, at
		c.feed(&c.pending[i].packet, c.now)
	}
	c.pending = c.pending[:0]
}
