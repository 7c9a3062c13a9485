package census

import (
	"slices"
	"time"
)

const (
	// A box may lose one heartbeat and be late with the next.
	patienceRounds = 2.2
	patienceSlack  = 500 * time.Millisecond

	sweepsPerRound = 8
	slowestClock   = 16 // how many times slower than the pace the census clock may run
)

// mark is a time on the census clock, in thousandths of a round. It wraps, so only
// differences mean anything.
type mark uint32

const marksPerRound = 1000

// censusClock measures silence in rounds of heartbeats, so that it follows the pace.
// It slows down while the audience as a whole is heard less often than the pace asks:
// an overloaded station or a network outage then does not pass for boxes being
// switched off.
type censusClock struct {
	rounds     float64
	earned     float64 // the rounds that recent heartbeats stand for
	heartbeats int64
	swept      float64
}

func (c *censusClock) now() mark { return mark(uint64(c.rounds * marksPerRound)) }

func (c *censusClock) advance(elapsed, interval time.Duration, heartbeats int64, audience int) {
	boxes := float64(max(audience, 1))
	// Few boxes earn rounds in lumps, which must last until the next.
	c.earned = min(c.earned+float64(heartbeats-c.heartbeats)/boxes, 1/min(boxes, sweepsPerRound))
	c.heartbeats = heartbeats

	step := float64(min(elapsed, patienceSlack)) / float64(interval) // a longer gap is the station's own stall
	c.rounds += max(min(step, c.earned), step/slowestClock)
	c.earned = max(c.earned-step, 0)
}

func (s *Sizer) expireBoxes() {
	if s.clock.rounds-s.clock.swept < 1.0/sweepsPerRound {
		return
	}
	s.clock.swept = s.clock.rounds
	now := s.clock.now()
	patience := mark((patienceRounds + float64(patienceSlack)/float64(s.pace.Interval)) * marksPerRound)
	for _, e := range slices.Backward(s.boxes) {
		if now-e.heard > patience {
			s.Forget(e.id)
		}
	}
}
