package census

import (
	"time"

	"github.com/oddci/oddci/internal/wire"
)

const (
	minInterval = time.Second
	minSpread   = 20 * time.Millisecond

	// Slow start from this window takes a lone box 6.4 s. Of ten million boxes it lets
	// a thousand a second report at first.
	slowStartWindow = 3 * time.Hour

	// Routine heartbeats get this share of the rate. They make way for newcomers and for
	// reports of changes, each of which weighs as much as this many boxes.
	routineShare = 0.8
	reportWeight = 6

	// Admitting a connection costs the station as much as this many heartbeats.
	admissionCost     = 50
	minAdmissionsRate = 100
)

// adjustPace follows the audience, but spends a control file only on a large step.
func (s *Sizer) adjustPace() {
	audience, reports := len(s.boxes), 0
	for _, in := range s.instances {
		reports += in.loading + in.leaving
		// Those that are overdue have not heard the call, and only a routine heartbeat will say so.
		if s.now.Sub(in.lastCall) < s.pace.Spread+airLatency {
			reports += in.called
		}
	}
	// Reports come at an even rate to the last, so the pace holds until nearly all are in.
	if reports > s.burst || reports <= audience/100 {
		s.burst = reports
	}
	pace := s.wantedPace(audience)
	if s.changed || !near(pace.Interval, s.pace.Interval, 0.75) || !near(pace.Window, s.pace.Window, 0.9) ||
		!near(pace.Rejoin, s.pace.Rejoin, 0.5) || pace.Spread > s.pace.Spread*2 {
		s.pace, s.changed = pace, true
	}
}

// near reports whether wanted lies between a share of aired and a tenth above it.
func near(wanted, aired time.Duration, share float64) bool {
	return float64(wanted) >= share*float64(aired) && wanted <= aired*11/10
}

func (s *Sizer) wantedPace(audience int) wire.Pace {
	rate, boxes, burst := s.heartbeatRate(), float64(audience), float64(s.burst)
	crowd := s.crowd.estimate()
	if !s.counted {
		crowd.boxes = max(crowd.boxes, float64(s.config.Audience))
	}
	interval := max(timeFor(boxes+reportWeight*(burst+crowd.boxes), routineShare*rate), minInterval)
	forReports := rate * (1 - routineShare*(boxes+1)/(boxes+1+reportWeight*burst))
	// The part of a crowd that has been heard is not yet due again.
	forNewcomers := rate - max(boxes-crowd.boxes, 0)/interval.Seconds()
	return wire.Pace{
		Interval: interval,
		Spread:   min(max(timeFor(burst, forReports), minSpread), interval),
		Start:    slowStartWindow,
		Window:   max(timeFor(crowd.boxes, forNewcomers), timeFor(crowd.dialing, s.admissionRate()), minInterval),
		Rejoin:   max(timeFor(float64(audience-s.emulated), s.admissionRate()), minInterval),
	}
}

// FillingPace returns the pace while a whole audience is woken.
func FillingPace(audience int, heartbeatRate float64) wire.Pace {
	s := Sizer{config: Config{HeartbeatRate: heartbeatRate}, backlog: backlog{eased: 1}, burst: audience, counted: true}
	return s.wantedPace(audience)
}

func (s *Sizer) admissionRate() float64 {
	return max(s.heartbeatRate()/admissionCost, minAdmissionsRate)
}

func timeFor(messages, perSecond float64) time.Duration {
	const longest = 7 * 24 * time.Hour // a box's timers wrap after 24 days
	return time.Duration(min(messages/perSecond, longest.Seconds()) * float64(time.Second)).Round(time.Millisecond)
}
