package sizing

import "time"

const (
	// While a second's heartbeats are waiting, the rate is cut once a second. It comes
	// back by a step for each calm while.
	overloadWindow = time.Second
	calmWindow     = 10 * time.Second
	easingStep     = 0.7
	mostEased      = 1.0 / 32
)

// backlog is how far the station is behind its heartbeats.
type backlog struct {
	waiting, dropped int
	eased            float64 // the share of the configured rate that the pace asks for
	easedAt          time.Time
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
	switch since := s.now.Sub(b.easedAt); {
	case (lost || float64(waiting) > s.heartbeatRate()*overloadWindow.Seconds()) && since > overloadWindow:
		b.eased, b.easedAt = max(b.eased*easingStep, mostEased), s.now
	case b.eased < 1 && since > calmWindow && s.caughtUp():
		b.eased, b.easedAt = min(b.eased/easingStep, 1), s.now
	}
}

func (s *Sizer) heartbeatRate() float64 { return s.config.HeartbeatRate * s.backlog.eased }

// caughtUp reports whether too few heartbeats are waiting to matter to a bound.
func (s *Sizer) caughtUp() bool {
	return float64(s.backlog.waiting) <= settleGrowth*float64(len(s.boxes))
}
