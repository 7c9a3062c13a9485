package census

import "time"

const (
	// While the queue holds overloadWindow's worth of heartbeats and still grows, the rate is
	// multiplied by rateStep once per window. Each calmWindow without a queue undoes one step.
	overloadWindow = 2 * time.Second
	calmWindow     = 10 * time.Second
	rateStep       = 0.7
	minRateShare   = 1.0 / 8

	// The station is behind from when heartbeats wait this long, or are dropped, until
	// the census is complete again.
	staleAfter = time.Second
)

// backlog is how far the station is behind its heartbeats.
type backlog struct {
	waiting, dropped int
	lost             bool // some were dropped since the last tick
	behind           bool
	heard            delayed[int64]
	rateShare        float64 // the share of the configured rate that the pace asks for
	changedAt        time.Time
	waitingAtCut     int // the queue at the last cut; while that drains the cut is enough
}

// Backlog is how a cell's end of the direct channel stands.
type Backlog struct {
	Waiting, Dropped int // heartbeats: those to be heard, and all that were ever dropped unheard
	Disconnected     bool
}

// Note takes the backlog, before a tick. The senders of unheard heartbeats believe that
// they are counted, so a bound that is worked out without them would overshoot.
func (c *Census) Note(now Backlog) {
	b := &c.backlog
	b.waiting, b.dropped, b.lost = now.Waiting, now.Dropped, b.lost || now.Dropped > b.dropped
	if now.Disconnected {
		c.recount(ReconnectGrace)
	}
}

// checkBacklog updates whether the station is behind, and the rate. The gap is since the last tick.
func (c *Census) checkBacklog(gap time.Duration) {
	b := &c.backlog
	b.heard.record(c.now, c.heartbeats)
	heardPerSecond := c.heardPerSecond()
	if b.lost {
		c.recount(0)
	}
	switch {
	case b.lost || float64(b.waiting) > max(heardPerSecond*staleAfter.Seconds(), FewBoxes):
		b.behind = true
	case c.caughtUp() && c.roundsLeft <= 0:
		b.behind = false
	}
	c.adaptRate(gap, heardPerSecond)
	b.lost = false
}

// adaptRate fits the rate of heartbeats to what the station can read.
func (c *Census) adaptRate(gap time.Duration, heardPerSecond float64) {
	b := &c.backlog
	if c.caughtUp() {
		b.waitingAtCut = 0
	} else if gap > overloadWindow/2 { // a queue behind one slow tick is no overload
		b.changedAt, b.waitingAtCut = c.now, b.waiting
	}
	overloaded := b.waiting > b.waitingAtCut && float64(b.waiting) > c.config.HeartbeatRate*overloadWindow.Seconds()
	switch since := c.now.Sub(b.changedAt); {
	case (b.lost || overloaded) && since > overloadWindow:
		// A cut takes time to show, so further cuts stop just below the rate that is being heard.
		heardShare := heardPerSecond / c.config.HeartbeatRate
		b.rateShare = max(b.rateShare*rateStep, min(b.rateShare, heardShare*rateStep), minRateShare)
		b.changedAt, b.waitingAtCut = c.now, b.waiting
	case b.rateShare < 1 && since > calmWindow && c.caughtUp():
		b.rateShare, b.changedAt = min(b.rateShare/rateStep, 1), c.now
	}
}

func (c *Census) heardPerSecond() float64 {
	return float64(c.heartbeats-c.backlog.heard.past) / overloadWindow.Seconds()
}

func (c *Census) heartbeatRate() float64 { return c.config.HeartbeatRate * c.backlog.rateShare }

// caughtUp reports whether too few heartbeats are waiting to matter to a bound.
func (c *Census) caughtUp() bool {
	return float64(c.backlog.waiting) <= settleGrowth*float64(len(c.boxes))
}
