package tsmux

import "bytes"

// order is how a packet relates to the previous one on its PID.
type order uint8

const (
	inOrder order = iota
	repeated
	afterGap
)

// continuity follows the counter of one PID.
type continuity struct {
	last    Packet // the latest with a payload
	counter uint8
	started bool
	copies  int
}

// follow classifies p by its continuity counter, and reports whether the standard allows it.
func (c *continuity) follow(p *Packet) (_ order, legal bool) {
	step := (p.Counter() - c.counter) & 0x0F
	mayJump := !c.started || p.Discontinuity()
	c.counter, c.started = p.Counter(), true
	if !p.HasPayload() {
		// Some multiplexers count these packets too. That loses nothing, so the
		// section goes on, and its CRC shows whether it is whole.
		if step > 1 {
			return afterGap, mayJump
		}
		return inOrder, step == 0 || mayJump
	}
	if step == 0 && c.last[1] == p[1] && c.last[3] == p[3] && bytes.Equal(c.last.Payload(), p.Payload()) {
		c.copies++
		return repeated, c.copies < 2 || mayJump
	}
	c.last, c.copies = *p, 0
	if step == 1 {
		return inOrder, true
	}
	return afterGap, mayJump
}
