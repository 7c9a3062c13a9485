package census

import "time"

const (
	// While the queue holds a window's heartbeats and still grows, the rate is cut once
	// a window. It comes back by a step for each calm while.
	overloadWindow = 2 * time.Second
	calmWindow     = 10 * time.Second
	easingStep     = 0.7
	mostEased      = 1.0 / 8

	// The station is behind from when heartbeats wait this long, or are dropped, until
	// the census is whole again.
	staleAfter = time.Second
)

// backlog is how far the station is behind its heartbeats.
type backlog struct {
	waiting, dropped int
	lost             bool // since the last tick
	behind           bool
	heard            history[int64]
	eased            float64 // the share of the configured rate that the pace asks for
	easedAt          time.Time
	easedFor         int // the queue at the last cut; while that drains the cut is enough
}

// Backlog takes the number of heartbeats that wait to be heard, and of all that were
// ever dropped unheard. Their senders take themselves for counted, so a bound that
// is worked out without them would overshoot.
func (s *Sizer) Backlog(waiting, dropped int) {
	b := &s.backlog
	b.waiting, b.dropped, b.lost = waiting, dropped, b.lost || dropped > b.dropped
}

// ease fits the rate of heartbeats to what the station carries. The gap is since the last tick.
func (s *Sizer) ease(gap time.Duration) {
	b := &s.backlog
	b.heard.record(s.now, s.heartbeats)
	lost := b.lost
	if b.lost = false; lost {
		s.Recount(0)
	}
	if perSecond := float64(s.heartbeats-b.heard.past) / overloadWindow.Seconds(); lost || float64(b.waiting) > max(perSecond*staleAfter.Seconds(), fewBoxes) {
		b.behind = true
	} else if s.caughtUp() && s.roundsOwed <= 0 {
		b.behind = false
	}
	if s.caughtUp() {
		b.easedFor = 0
	} else if gap > overloadWindow/2 { // what queued up behind a long plan says nothing yet
		b.easedAt, b.easedFor = s.now, b.waiting
	}
	perWindow := s.config.HeartbeatRate * overloadWindow.Seconds()
	overloaded := b.waiting > b.easedFor && float64(b.waiting) > perWindow
	switch since := s.now.Sub(b.easedAt); {
	case (lost || overloaded) && since > overloadWindow:
		// A cut takes a while to tell, so further ones stop just below the rate that is being heard.
		carried := float64(s.heartbeats-b.heard.past) / perWindow
		b.eased = max(b.eased*easingStep, min(b.eased, carried*easingStep), mostEased)
		b.easedAt, b.easedFor = s.now, b.waiting
	case b.eased < 1 && since > calmWindow && s.caughtUp():
		b.eased, b.easedAt = min(b.eased/easingStep, 1), s.now
	}
}

func (s *Sizer) heartbeatRate() float64 { return s.config.HeartbeatRate * s.backlog.eased }

// caughtUp reports whether too few heartbeats are waiting to matter to a bound.
func (s *Sizer) caughtUp() bool {
	return float64(s.backlog.waiting) <= settleGrowth*float64(len(s.boxes))
}
