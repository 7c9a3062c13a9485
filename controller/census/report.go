package census

import (
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Totals sums up the census.
type Totals struct {
	Audience   int
	Emulated   int
	ByState    [box.Paused + 1]int
	Heartbeats int64
	Pace       wire.Pace
	Settled    bool // the audience has been counted and is not growing fast
	Arriving   int  // the estimated size of a crowd that is tuning in, with those already heard

	Behind           bool // the sums are out of date
	Waiting, Dropped int  // heartbeats
}

// Totals returns the sums.
func (c *Census) Totals() Totals {
	b := &c.backlog
	return Totals{
		Audience: len(c.boxes), Emulated: c.emulated, ByState: c.byState, Heartbeats: c.heartbeats, Pace: c.pace,
		Settled: c.settled() && !b.behind, Arriving: int(c.crowd.estimate().boxes), Behind: b.behind, Waiting: b.waiting, Dropped: b.dropped,
	}
}

// Headcount is an instance's order and the counts of its boxes.
type Headcount struct {
	Order                  wire.Order
	Size                   int
	Selected               int // due to answer the wakeup
	Loading, Busy, Leaving int
	Expires                time.Time
	Released               bool
}

// Headcounts yields every instance, the oldest first.
func (c *Census) Headcounts() iter.Seq[Headcount] {
	return func(yield func(Headcount) bool) {
		for _, in := range c.instances {
			if !yield(Headcount{in.order, in.size, in.selected, in.loading, in.busy, in.leaving, in.expires, !in.released.IsZero()}) {
				return
			}
		}
	}
}

// Suitable counts the boxes that meet an instance's requirements and can run its
// image, whatever they are doing now.
func (c *Census) Suitable(id uuid.UUID) int {
	in := c.find(id)
	if in == nil {
		return 0
	}
	count := 0
	for i, fit := range c.profiles.fits(&in.order) {
		if fit.suits {
			count += c.profiles.all[i].boxes
		}
	}
	return count
}

// Available counts the suitable boxes that are idle.
func (c *Census) Available(id uuid.UUID) (count int) {
	in := c.find(id)
	for _, p := range c.profiles.all {
		if in != nil && p.idle > 0 && in.order.Suits(p.attributes) {
			count += p.idle
		}
	}
	return count
}

// Box returns what is known of one box.
func (c *Census) Box(id box.ID) box.Status {
	if i, known := c.index.find(id, c.boxes); known {
		return c.statusOf(&c.boxes[i])
	}
	return box.Status{ID: id}
}

// Boxes yields the audience, in no particular order.
func (c *Census) Boxes() iter.Seq[box.Status] {
	return func(yield func(box.Status) bool) {
		for i := range c.boxes {
			if !yield(c.statusOf(&c.boxes[i])) {
				return
			}
		}
	}
}

func (c *Census) statusOf(e *entry) box.Status {
	status := box.Status{ID: e.id, State: e.state, Attributes: c.profiles.all[e.profile].attributes}
	if e.member() {
		status.Instance = c.slots[e.slot].order.Instance
	}
	return status
}

// BusyIn reports whether a change concerns an instance's busy boxes. The attributes
// are nil if the box is no longer one of them.
func BusyIn(instance uuid.UUID, change box.Change) (attributes *box.Attributes, concerns bool) {
	busy := func(status box.Status) bool { return status.Instance == instance && status.State == box.Busy }
	if busy(change.After) {
		return change.After.Attributes, true
	}
	return nil, busy(change.Before)
}
