package tsmux

import (
	"math/rand/v2"
	"testing"
)

// The clock runs 60 ppm fast, which is 5 s a day, and its packets are misplaced by up to 16 ms.
func TestAnUnsteadyClockIsFollowedForADay(t *testing.T) {
	const interval, millisecond = 30 * PCRHz / 1000, PCRHz / 1000
	random := rand.New(rand.NewPCG(1, 2))
	var clock programClock
	var last, lastStep PCR
	for now := PCR(0); now < 27*3600*PCRHz; now += interval {
		pcr := PCR(0).Add(now + now*60/1e6)
		clock.observe(pcr, now+PCR(random.IntN(32*millisecond)-16*millisecond), false)
		stamp := clock.stamp(now)
		step, off := stamp.Sub(last), stamp.Sub(pcr)
		if now > PCRHz && (max(off, -off) > 50*millisecond || max(step-lastStep, lastStep-step) > 13) {
			t.Fatalf("at %v the clock is %v off, and its step changes by %v", now.Duration(), off.Duration(), (step - lastStep).Duration())
		}
		last, lastStep = stamp, step
	}
}
