package tsmux

import "time"

const (
	// A longer step between two PCRs is a new time base, not time that passed.
	longestPCRStep PCR = 2 * PCRHz
	// In a constant-rate stream, so is a step that the packets leave this much of unexplained.
	longestLegalPCRStep PCR = PCRHz / 10
	// After so many packets without a PCR, another PID may supply the clock.
	clockPatience = 1 << 15
)

// pace is a packet rate: so many packets took so many ticks.
type pace struct {
	ticks   PCR
	packets int64
}

func paceOf(rate int64) pace { return pace{ticks: PacketBits * PCRHz, packets: rate} }

func (p pace) known() bool { return p.packets > 0 }

func (p pace) timeOf(packets int64) PCR { return p.ticks * PCR(packets) / PCR(max(p.packets, 1)) }

// bitrate returns the rate that a share of the packets makes up.
func (p pace) bitrate(share float64) int64 {
	return int64(share*float64(p.packets)*PacketBits*PCRHz/float64(max(p.ticks, 1)) + 0.5)
}

// pcrMeter measures a stream's pace by the first PID that carries PCRs.
type pcrMeter struct {
	pid     PID
	started bool
	last    PCR
	since   int64 // packets after the last PCR
	pace    pace  // of the last step
	steady  bool  // the last two steps agreed, as in a constant-rate stream
}

// observe reports whether p carries the clock, and the pace since the PCR before, if that makes sense.
func (m *pcrMeter) observe(p *Packet) (_ pace, isClock bool) {
	m.since++
	pcr, ok := p.PCR()
	if !ok || p.Damaged() {
		return pace{}, false
	}
	sameClock := m.started && p.PID() == m.pid
	if m.started && !sameClock && m.since < clockPatience {
		return pace{}, false
	}
	step := pace{ticks: pcr.Sub(m.last), packets: m.since}
	m.pid, m.started, m.last, m.since = p.PID(), true, pcr, 0
	expected := m.pace.timeOf(step.packets)
	jumped := m.steady && step.ticks-expected > longestLegalPCRStep
	m.steady = false
	if !sameClock || p.Discontinuity() || step.ticks <= 0 || step.ticks > longestPCRStep || jumped {
		return pace{}, true
	}
	m.pace, m.steady = step, max(step.ticks-expected, expected-step.ticks) < step.ticks/1000
	return step, true
}

// liveClock dates packets as they pass, without waiting for the next PCR.
type liveClock struct {
	meter     pcrMeter
	average   pace
	perPacket time.Duration
	anchor    time.Duration // the time of the last PCR
	carry     PCR           // ticks that the anchor's nanoseconds left over
	now       time.Duration
}

func (c *liveClock) setPace(p pace) {
	c.average, c.perPacket = p, time.Duration(float64(p.ticks)*1000/27/float64(max(p.packets, 1)))
}

// advance returns the time of p. It never runs backwards.
func (c *liveClock) advance(p *Packet) time.Duration {
	guess := c.anchor + time.Duration(c.meter.since+1)*c.perPacket
	switch step, isClock := c.meter.observe(p); {
	case step.known():
		ticks := c.carry + step.ticks
		c.carry = ticks % 27
		c.anchor += (ticks - c.carry).Duration()
		guess = c.anchor
		if c.average.ticks > 4*PCRHz {
			c.average = pace{c.average.ticks / 2, c.average.packets / 2}
		}
		c.setPace(pace{c.average.ticks + step.ticks, c.average.packets + step.packets})
	case isClock:
		c.anchor = guess
	}
	c.now = max(c.now, guess)
	return c.now
}
