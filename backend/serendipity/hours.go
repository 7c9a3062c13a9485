package serendipity

import (
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
	"github.com/oddci/oddci/box"
)

const hoursAhead = 72

// closedTimes is a box's contact plan with its station, turned inside out: the
// times, counted from now, at which its owner does not lend it.
func closedTimes(hours box.Hours, now time.Time) (closed contactnet.Calendar) {
	hour := now.Truncate(time.Hour)
	for range hoursAhead {
		if start := hour.Sub(now); !hours.Include(hour) {
			closed.Reserve(start, start+time.Hour)
		}
		hour = hour.Add(time.Hour)
	}
	if closed != nil {
		closed.Reserve(hour.Sub(now), contactnet.Never)
	}
	return closed
}

// lentBox is one box in a station's forecast. Its cores take tasks in rounds,
// and a task must start and end within one stretch of the box's hours.
type lentBox struct {
	closed       contactnet.Calendar
	taskTime     time.Duration
	round        time.Duration // when the first round with a free core starts
	cores, taken int
}

// lentUntil returns the end of the contact under way, which is in the past if
// there is none.
func (b *lentBox) lentUntil() time.Duration { return b.closed.FreeUntil(0) }

// hoursForecast is the network of a station, which reaches every box directly.
type hoursForecast []lentBox

func (f hoursForecast) Offer(node int) contactnet.Placement {
	b := &f[node]
	start := b.closed.Fit(b.round, b.taskTime)
	if start >= contactnet.Never-2*longestTask {
		return contactnet.Placement{Complete: contactnet.Never}
	}
	return contactnet.Placement{Node: node, Start: start, Complete: start + b.taskTime}
}

func (f hoursForecast) Reserve(p contactnet.Placement) {
	b := &f[p.Node]
	if p.Start > b.round {
		b.round, b.taken = p.Start, 0
	}
	b.taken++
	if b.taken == b.cores {
		b.round, b.taken = p.Complete, 0
	}
}
