package tsmux

import "time"

// PCR is a program clock reference, or the distance between two, in ticks of 27 MHz.
type PCR int64

const (
	// PCRHz is the number of ticks in a second.
	PCRHz = 27_000_000
	// PCRWrap is where the clock returns to zero, after about 26.5 hours.
	PCRWrap PCR = 300 << 33
)

// Add returns the clock's value after a further number of ticks.
func (p PCR) Add(ticks PCR) PCR { return ((p+ticks)%PCRWrap + PCRWrap) % PCRWrap }

// Sub returns the shortest distance from earlier to p, which may be negative.
func (p PCR) Sub(earlier PCR) PCR { return (p - earlier).Add(PCRWrap/2) - PCRWrap/2 }

// Duration converts ticks to time.
func (p PCR) Duration() time.Duration { return time.Duration(p) * 1000 / 27 }

// stepper adds a fraction at each step and carries the remainder, as in Bresenham's
// algorithm, so it never drifts.
type stepper struct{ whole, part, denominator, carry int64 }

func newStepper(numerator, denominator int64) stepper {
	return stepper{whole: numerator / denominator, part: numerator % denominator, denominator: denominator}
}

// packetStepper steps by the nanoseconds that a packet takes at rate bit/s.
func packetStepper(rate int64) stepper { return newStepper(PacketBits*int64(time.Second), rate) }

func (s *stepper) next() int64 {
	s.carry += s.part
	if s.carry >= s.denominator {
		s.carry -= s.denominator
		return s.whole + 1
	}
	return s.whole
}
