package sizing

import "time"

const (
	// A box may lose one heartbeat and be late with the next.
	patienceIntervals = 2.2
	patienceSlack     = 500 * time.Millisecond

	sweepsPerInterval = 8
	slowestClock      = 16 // how many times slower than real time the census clock may run
)

// millis is a time on the census clock. It wraps, so only differences mean anything.
type millis uint32

// censusClock measures silence. It slows down while the audience as a whole is
// heard less often than the pace asks: an overloaded station or a network outage
// then does not pass for boxes being switched off.
type censusClock struct {
	elapsed    time.Duration
	earned     time.Duration // the time that recent heartbeats stand for
	heartbeats int64

	interval      time.Duration // the longest that a box may still be following
	intervalUntil time.Duration
}

func (c *censusClock) now() millis { return millis(c.elapsed.Milliseconds()) }

func (c *censusClock) advance(step time.Duration, heartbeats int64, audience int, interval time.Duration) {
	rounds := float64(heartbeats-c.heartbeats) / float64(max(audience, 1))
	c.heartbeats = heartbeats
	// Few boxes earn time in lumps, which must last until the next.
	c.earned = min(c.earned+time.Duration(rounds*float64(interval)), interval/time.Duration(min(max(audience, 1), 8)))

	step = min(step, patienceSlack) // a longer gap is the station's own stall
	c.elapsed += max(min(step, c.earned), step/slowestClock)
	c.earned = max(c.earned-step, 0)

	if interval >= c.interval || c.elapsed > c.intervalUntil {
		c.interval = interval
		c.intervalUntil = c.elapsed + c.patience()
	}
}

func (c *censusClock) patience() time.Duration {
	return time.Duration(patienceIntervals*float64(c.interval)) + patienceSlack
}

func (s *Sizer) expireBoxes() {
	if s.now.Before(s.nextSweep) {
		return
	}
	s.nextSweep = s.now.Add(s.pace.Interval / sweepsPerInterval)
	now, patience := s.clock.now(), millis(s.clock.patience().Milliseconds())
	for i := len(s.boxes) - 1; i >= 0; i-- {
		if now-s.boxes[i].heard > patience {
			s.Forget(s.boxes[i].id)
		}
	}
}
