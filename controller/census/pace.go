package census

import (
	"time"

	"github.com/oddci/oddci/internal/wire"
)

const (
	// LongestWait bounds a pace, since a box's timers wrap after 24 days.
	LongestWait = 7 * 24 * time.Hour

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

// updateReportsDue counts the boxes that are about to report a change.
func (c *Census) updateReportsDue() {
	audience, reports := len(c.boxes), 0
	for _, in := range c.instances {
		reports += in.loading + in.leaving
		// Those that are overdue have missed the wakeup, and only a routine heartbeat will say so.
		if c.now.Sub(in.lastSelection) < c.pace.Spread+AirLatency {
			reports += in.selected
		}
	}
	// Reports come at an even rate to the last, so the pace holds until nearly all are in.
	if reports > c.reportsDue || reports <= audience/100 {
		c.reportsDue = reports
	}
}

func (c *Census) wantedPace(audience int) wire.Pace {
	rate, boxes, reportsDue := c.heartbeatRate(), float64(audience), float64(c.reportsDue)
	crowd := c.crowd.estimate()
	if !c.counted {
		crowd.boxes = max(crowd.boxes, float64(c.expected))
	}
	interval := max(timeFor(boxes+reportWeight*(reportsDue+crowd.boxes), routineShare*rate), minInterval)
	forReports := rate * (1 - routineShare*(boxes+1)/(boxes+1+reportWeight*reportsDue))
	// The part of a crowd that has been heard is not yet due again.
	forNewcomers := rate - max(boxes-crowd.boxes, 0)/interval.Seconds()
	return wire.Pace{
		Interval: interval,
		Spread:   min(max(timeFor(reportsDue, forReports), minSpread), interval),
		Start:    slowStartWindow,
		Window:   max(timeFor(crowd.boxes, forNewcomers), timeFor(crowd.dialing, c.admissionRate()), minInterval),
		Rejoin:   max(timeFor(float64(audience-c.emulated), c.admissionRate()), minInterval),
	}
}

// FillingPace returns the pace while a whole audience is woken.
func FillingPace(audience int, heartbeatRate float64) wire.Pace {
	c := Census{config: Config{HeartbeatRate: heartbeatRate}, backlog: backlog{rateShare: 1}, reportsDue: audience, counted: true}
	return c.wantedPace(audience)
}

func (c *Census) admissionRate() float64 {
	return max(c.heartbeatRate()/admissionCost, minAdmissionsRate)
}

func timeFor(messages, perSecond float64) time.Duration {
	return time.Duration(min(messages/perSecond, LongestWait.Seconds()) * float64(time.Second)).Round(time.Millisecond)
}
