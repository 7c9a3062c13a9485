package controller

import (
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
)

// Census sums up the audience, by the boxes' own heartbeats.
type Census struct {
	Audience        int     `json:"audience"`
	Emulated        int     `json:"emulated"` // of the audience
	Idle            int     `json:"idle"`
	Loading         int     `json:"loading"`
	Busy            int     `json:"busy"`
	Paused          int     `json:"paused"`
	Heartbeats      int64   `json:"heartbeats"`       // heard since the controller started
	IntervalSeconds float64 `json:"interval_seconds"` // between one box's heartbeats
	Settled         bool    `json:"settled"`          // until it is, the audience is still being counted
	Arriving        int     `json:"arriving"`         // the estimated size of a crowd that is tuning in, with those already counted

	// While the station is behind with its heartbeats, the counts are out of date and no box is woken.
	Behind            bool `json:"behind"`
	HeartbeatsWaiting int  `json:"heartbeats_waiting"`
	HeartbeatsDropped int  `json:"heartbeats_dropped"` // since the controller started
}

// Census returns the sums.
func (c *Controller) Census() Census {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.sizer.Totals()
	return Census{
		Audience: t.Audience, Emulated: t.Emulated, Heartbeats: t.Heartbeats, IntervalSeconds: t.Pace.Interval.Seconds(), Settled: t.Settled,
		Arriving: t.Arriving, Behind: t.Behind, HeartbeatsWaiting: t.Waiting, HeartbeatsDropped: t.Dropped,
		Idle: t.ByState[box.Idle], Loading: t.ByState[box.Loading], Busy: t.ByState[box.Busy], Paused: t.ByState[box.Paused],
	}
}

// Instance is how an instance stands.
type Instance struct {
	Spec
	Created  time.Time `json:"created"`
	Busy     int       `json:"size"`     // boxes whose own heartbeat says so
	Loading  int       `json:"loading"`  // woken, and waiting for the image
	Leaving  int       `json:"leaving"`  // reset, and not yet heard to be idle
	Suitable int       `json:"suitable"` // boxes of the audience that could serve, taken or not
	Released bool      `json:"released"`
	Stale    bool      `json:"stale"`           // the station is behind, so these counts are out of date
	Error    string    `json:"error,omitempty"` // why it has failed and wakes no box, and what to do
}

// Full reports whether exactly as many boxes are busy as were asked for, as far as is known.
func (i Instance) Full() bool {
	return i.Busy == i.Size && i.Loading == 0 && i.Leaving == 0 && !i.Stale
}

// Instances lists them all, the oldest first.
func (c *Controller) Instances() []Instance {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := []Instance{}
	for count := range c.sizer.Headcounts() {
		all = append(all, c.describe(count))
	}
	return all
}

// Instance returns one instance, or [ErrNoInstance].
func (c *Controller) Instance(id uuid.UUID) (Instance, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for count := range c.sizer.Headcounts() {
		if count.Order.Instance == id {
			return c.describe(count), nil
		}
	}
	return Instance{}, ErrNoInstance
}

func (c *Controller) describe(count census.Headcount) Instance {
	r := c.records[count.Order.Instance]
	r.Size = count.Size
	r.Size = r.requested()
	return Instance{
		Spec: r.Spec, Created: r.Created, Busy: count.Busy, Loading: count.Loading, Leaving: count.Leaving,
		Suitable: c.sizer.Suitable(r.ID), Released: count.Released, Stale: c.sizer.Totals().Behind, Error: r.damage.reason,
	}
}

// Box returns what the census knows of a box.
func (c *Controller) Box(id box.ID) box.Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sizer.Box(id)
}

// Boxes yields the audience in no particular order. Heartbeats wait while the
// loop runs, so keep its body quick, and do not call the controller from it.
func (c *Controller) Boxes() iter.Seq[box.Status] {
	return func(yield func(box.Status) bool) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sizer.Boxes()(yield)
	}
}

// Forget drops a box from the census at once, as when it has been banned.
func (c *Controller) Forget(id box.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sizer.Forget(id)
}

type observer func(box.Change)

// Observe reports every box of the audience as newly arrived, and from then on
// every change, in order, until stop is called. Heartbeats wait while report
// runs, so keep it quick, and do not call the controller from it.
func (c *Controller) Observe(report func(box.Change)) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for status := range c.sizer.Boxes() {
		report(box.Change{Before: box.Status{ID: status.ID}, After: status})
	}
	key := (*observer)(&report)
	c.observers[key] = struct{}{}
	c.sizer.Observe(func(change box.Change) {
		for report := range c.observers {
			(*report)(change)
		}
	})
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if delete(c.observers, key); len(c.observers) == 0 {
			c.sizer.Observe(nil)
		}
	}
}
