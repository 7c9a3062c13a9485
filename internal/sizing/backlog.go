package sizing

import "time"

const (
	// While the queue holds a window's heartbeats and still grows, the rate is cut once
	// a window. It comes back by a step for each calm while.
	overloadWindow = 2 * time.Second
	calmWindow     = 10 * time.Second
	easingStep     = 0.7
	mostEased      = 1.0 / 8
)

// backlog is how far the station is behind its heartbeats.
type backlog struct {
	waiting, dropped int
	eased            float64 // the share of the configured rate that the pace asks for
	easedAt          time.Time
	easedFor         int // the queue at the last cut; while that drains the cut is enough
}

// Backlog takes the number of heartbeats that wait to be heard, and of all that were
// ever dropped unheard. Their senders take themselves for counted, so a bound that
// is worked out without them would overshoot.
func (s *Sizer) Backlog(waiting, dropped int) {
	b := &s.backlog
	lost := dropped > b.dropped
	b.waiting, b.dropped = waiting, dropped
	if lost {
		s.Recount(s.pace.Interval / 2) // the round may be about to lengthen
	}
	if s.caughtUp() {
		b.easedFor = 0
	}
	overloaded := waiting > b.easedFor && float64(waiting) > s.config.HeartbeatRate*overloadWindow.Seconds()
	switch since := s.now.Sub(b.easedAt); {
	case (lost || overloaded) && since > overloadWindow:
		b.eased, b.easedAt, b.easedFor = max(b.eased*easingStep, mostEased), s.now, waiting
	case b.eased < 1 && since > calmWindow && s.caughtUp():
		b.eased, b.easedAt = min(b.eased/easingStep, 1), s.now
	}
}

func (s *Sizer) heartbeatRate() float64 { return s.config.HeartbeatRate * s.backlog.eased }

// caughtUp reports whether too few heartbeats are waiting to matter to a bound.
func (s *Sizer) caughtUp() bool {
	return float64(s.backlog.waiting) <= settleGrowth*float64(len(s.boxes))
}
