package sizing

import (
	"time"

	"github.com/oddci/oddci/internal/wire"
)

const (
	minInterval = time.Second
	minSpread   = 20 * time.Millisecond

	// Routine heartbeats take most of the rate, and reports of changes the rest. The
	// two trade places as a wakeup or a reset grows to half of the audience.
	mostShare, leastShare = 0.8, 0.2
	reportWeight          = 6
)

// adjustPace follows the audience, but spends a control file only on a large step.
func (s *Sizer) adjustPace() {
	audience, reports := len(s.boxes), 0
	for _, in := range s.instances {
		reports += in.called + in.loading + in.leaving
	}
	// Reports come at an even rate to the last, so the pace holds until nearly all are in.
	if reports > s.burst || reports <= audience/100 {
		s.burst = reports
	}
	pace := s.wantedPace(audience)
	if s.changed || pace.Interval > s.pace.Interval*11/10 || pace.Interval < s.pace.Interval*3/4 || pace.Spread > s.pace.Spread*2 {
		s.pace, s.changed = pace, true
	}
}

func (s *Sizer) wantedPace(audience int) wire.Pace {
	routine := max(mostShare*float64(audience+1)/float64(audience+1+reportWeight*s.burst), leastShare)
	interval := s.timeToHear(audience, routine)
	if !s.counted {
		interval = s.timeToHear(max(audience, s.config.Audience), 1)
	}
	interval = max(interval, minInterval)
	return wire.Pace{Interval: interval, Spread: min(max(s.timeToHear(s.burst, 1-routine), minSpread), interval)}
}

// FillingPace returns the pace while a whole audience is woken.
func FillingPace(audience int, heartbeatRate float64) wire.Pace {
	s := Sizer{config: Config{HeartbeatRate: heartbeatRate}, backlog: backlog{eased: 1}, burst: audience, counted: true}
	return s.wantedPace(audience)
}

func (s *Sizer) timeToHear(boxes int, share float64) time.Duration {
	seconds := float64(boxes) / (share * s.heartbeatRate())
	return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
}
