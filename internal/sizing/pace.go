package sizing

import (
	"time"

	"github.com/oddci/oddci/internal/wire"
)

const (
	minInterval = time.Second
	minSpread   = 20 * time.Millisecond

	// Routine heartbeats take this share of the rate, and reports of changes the rest.
	routineShare = 0.8
)

// adjustPace follows the audience, but spends a control file only on a large step.
func (s *Sizer) adjustPace() {
	audience := len(s.boxes)
	if !s.counted {
		audience = max(audience, s.config.Audience)
	}
	reports := 0
	for _, in := range s.instances {
		reports += max(in.size-in.busy, 0) + in.leaving
	}
	interval := max(s.timeToHear(audience, routineShare), minInterval)
	spread := min(max(s.timeToHear(reports, 1-routineShare), minSpread), interval)
	if s.changed || interval > s.pace.Interval*11/10 || interval < s.pace.Interval*3/4 ||
		spread > s.pace.Spread*2 {
		s.pace, s.changed = wire.Pace{Interval: interval, Spread: spread}, true
	}
}

func (s *Sizer) timeToHear(boxes int, share float64) time.Duration {
	seconds := float64(boxes) / (share * s.config.HeartbeatRate)
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}
