package census

import (
	"slices"
	"time"
)

const (
	// A box may lose one heartbeat and be late with the next.
	timeoutRounds = 2.2
	timeoutSlack  = 500 * time.Millisecond

	sweepsPerRound = 8
	maxSlowdown    = 16 // how many times slower than the pace the census clock may run
)

// roundTime is a time on the census clock, in thousandths of a round. It wraps, so only
// differences mean anything.
type roundTime uint32

const ticksPerRound = 1000

// censusClock measures silence in rounds of heartbeats, so that it follows the pace.
// It slows down while the audience as a whole is heard less often than the pace asks:
// an overloaded station or a network outage then is not taken for boxes being
// switched off.
type censusClock struct {
	rounds     float64
	credit     float64 // rounds that the clock may still run, from recent heartbeats
	heartbeats int64
	swept      float64
}

func (c *censusClock) now() roundTime { return roundTime(uint64(c.rounds * ticksPerRound)) }

func (c *censusClock) advance(elapsed, interval time.Duration, heartbeats int64, audience int) {
	boxes := float64(max(audience, 1))
	// A small audience sends heartbeats rarely, so keep enough credit to cover the gap.
	c.credit = min(c.credit+float64(heartbeats-c.heartbeats)/boxes, 1/min(boxes, sweepsPerRound))
	c.heartbeats = heartbeats

	step := float64(min(elapsed, timeoutSlack)) / float64(interval) // a longer gap is the station's own stall
	c.rounds += max(min(step, c.credit), step/maxSlowdown)
	c.credit = max(c.credit-step, 0)
}

func (c *Census) expireBoxes() {
	if c.clock.rounds-c.clock.swept < 1.0/sweepsPerRound {
		return
	}
	c.clock.swept = c.clock.rounds
	now := c.clock.now()
	timeout := roundTime((timeoutRounds + float64(timeoutSlack)/float64(c.pace.Interval)) * ticksPerRound)
	for _, e := range slices.Backward(c.boxes) {
		if now-e.heard > timeout {
			c.Forget(e.id)
		}
	}
}
