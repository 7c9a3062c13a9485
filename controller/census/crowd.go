package census

import (
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	sampleEvery   = 250 * time.Millisecond
	samplesInMean = 4
	// An estimate holds for this many samples, so that a stall is not taken for the crowd's end.
	samplesHeld = 12
)

// crowd estimates how many boxes are arriving. It is the Horvitz-Thompson estimator: a
// newcomer with a window of w seconds reports with a chance of 1/w each second, so one
// such heartbeat a second stands for w boxes. That holds however few have reported.
type crowd struct {
	open     arrivals
	largest  arrivals // left out, so that no one box makes a crowd
	seen     map[box.ID]bool
	openedAt time.Time

	samples   [samplesInMean]arrivals
	estimates [samplesHeld]arrivals
	closed    int
}

// arrivals are sums over some seconds, or rates when that is 1.
type arrivals struct {
	seconds    float64
	boxes      float64 // windows, in seconds
	dialing    float64 // those of the boxes that had to be admitted
	reconnects float64
}

func (a arrivals) plus(b arrivals, times float64) arrivals {
	return arrivals{a.seconds + times*b.seconds, a.boxes + times*b.boxes, a.dialing + times*b.dialing, a.reconnects + times*b.reconnects}
}

func (c *crowd) hear(id box.ID, beat *wire.Heartbeat, longest time.Duration) {
	if !id.Emulated() { // emulated boxes are the operator's own
		if c.seen[id] {
			return
		}
		c.seen[id] = true
	}
	one := arrivals{boxes: min(beat.Window, longest).Seconds()}
	if beat.Dialed && beat.Sequence > 1 {
		one.reconnects = 1
	} else if beat.Dialed {
		one.dialing = one.boxes
	}
	c.open = c.open.plus(one, 1)
	if one.boxes > c.largest.boxes {
		c.largest = one
	}
}

// sample closes the open sample when it is due. Unless all heartbeats are being heard,
// the estimate can only rise.
func (c *crowd) sample(now time.Time, allHeard bool) {
	if now.Sub(c.openedAt) < sampleEvery {
		return
	}
	c.open.seconds = now.Sub(c.openedAt).Seconds()
	c.samples[c.closed%samplesInMean] = c.open.plus(c.largest, -1)
	c.open, c.largest, c.openedAt = arrivals{}, arrivals{}, now
	clear(c.seen)

	var sum arrivals
	for _, sample := range c.samples {
		sum = sum.plus(sample, 1)
	}
	estimate := arrivals{}.plus(sum, 1/sum.seconds)
	if !allHeard {
		estimate = higher(estimate, c.estimate())
	}
	c.estimates[c.closed%samplesHeld] = estimate
	c.closed++
}

func (c *crowd) estimate() (peak arrivals) {
	for _, estimate := range c.estimates {
		peak = higher(peak, estimate)
	}
	return peak
}

func higher(a, b arrivals) arrivals {
	return arrivals{1, max(a.boxes, b.boxes), max(a.dialing, b.dialing), max(a.reconnects, b.reconnects)}
}
