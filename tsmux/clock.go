package tsmux

import "time"

const (
	// A longer step between two PCRs is a discontinuity, and not time that passed.
	maxPCRStep PCR = 2 * PCRHz
	// Unless the packets between them can account for it, as in a stream with few PCRs.
	maxSparsePCRStep PCR = 10 * PCRHz
	// In a constant-rate stream, so is a step this much longer than its packets account for.
	maxPCRExcess PCR = PCRHz / 10
	// After this many packets without a PCR, another PID may supply the clock.
	maxPacketsWithoutPCR = 1 << 15
)

// packetRate is a rate as an exact fraction: this many packets took this many ticks.
type packetRate struct {
	ticks   PCR
	packets int64
}

func packetRateOf(rate int64) packetRate { return packetRate{ticks: PacketBits * PCRHz, packets: rate} }

func (p packetRate) known() bool { return p.packets > 0 }

func (p packetRate) timeOf(packets int64) PCR { return p.ticks * PCR(packets) / PCR(max(p.packets, 1)) }

// bitrate returns the rate that a share of the packets makes up.
func (p packetRate) bitrate(share float64) int64 {
	return int64(share*float64(p.packets)*PacketBits*PCRHz/float64(max(p.ticks, 1)) + 0.5)
}

// pcrMeter measures a stream's rate by the first PID that carries PCRs.
type pcrMeter struct {
	pid     PID
	started bool
	last    PCR
	since   int64      // packets after the last PCR
	rate    packetRate // of the last step
	steady  bool       // the last two steps agreed, as in a constant-rate stream
}

// observe reports whether p carries the clock. It also returns the rate since the
// previous PCR, unless there is a discontinuity between them.
func (m *pcrMeter) observe(p *Packet) (_ packetRate, isClock bool) {
	m.since++
	pcr, ok := p.PCR()
	if !ok || p.Damaged() {
		return packetRate{}, false
	}
	sameClock := m.started && p.PID() == m.pid
	if m.started && !sameClock && m.since < maxPacketsWithoutPCR {
		return packetRate{}, false
	}
	step := packetRate{ticks: pcr.Sub(m.last), packets: m.since}
	m.pid, m.started, m.last, m.since = p.PID(), true, pcr, 0
	expected := m.rate.timeOf(step.packets)
	jumped := m.steady && step.ticks-expected > maxPCRExcess
	sparse := step.ticks <= maxSparsePCRStep && (!m.rate.known() || step.ticks <= 4*expected)
	m.steady = false
	if !sameClock || p.Discontinuity() || step.ticks <= 0 || step.ticks > maxPCRStep && !sparse || jumped {
		return packetRate{}, true
	}
	m.rate, m.steady = step, max(step.ticks-expected, expected-step.ticks) < step.ticks/1000
	return step, true
}

// liveClock timestamps packets as they pass, by extrapolating from the last PCR.
type liveClock struct {
	meter     pcrMeter
	average   packetRate
	perPacket time.Duration
	anchor    time.Duration // the time of the last PCR
	carry     PCR           // ticks that the anchor's nanoseconds left over
	now       time.Duration
}

func (c *liveClock) setRate(p packetRate) {
	c.average, c.perPacket = p, time.Duration(float64(p.ticks)*1000/27/float64(max(p.packets, 1)))
}

// advance returns the time of p. It never runs backwards.
func (c *liveClock) advance(p *Packet) time.Duration {
	estimate := c.anchor + time.Duration(c.meter.since+1)*c.perPacket
	switch step, isClock := c.meter.observe(p); {
	case step.known():
		ticks := c.carry + step.ticks
		c.carry = ticks % 27
		c.anchor += (ticks - c.carry).Duration()
		estimate = c.anchor
		if c.average.ticks > 4*PCRHz {
			c.average = packetRate{c.average.ticks / 2, c.average.packets / 2}
		}
		c.setRate(packetRate{c.average.ticks + step.ticks, c.average.packets + step.packets})
	case isClock:
		c.anchor = estimate
	}
	c.now = max(c.now, estimate)
	return c.now
}
