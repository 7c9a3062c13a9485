package census

import (
	"iter"
	"slices"

	"github.com/oddci/oddci/box"
)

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

type observer struct{ report func(box.Change) }

// Observe reports every box as newly arrived, and from then on every change, in order, until stop is called.
func (c *Census) Observe(report func(box.Change)) (stop func()) {
	for status := range c.Boxes() {
		report(box.Change{Before: box.Status{ID: status.ID}, After: status})
	}
	added := &observer{report}
	c.observers = append(c.observers, added)
	return func() { c.observers = slices.DeleteFunc(c.observers, func(o *observer) bool { return o == added }) }
}

// notify takes nil for a box that is outside the audience.
func (c *Census) notify(id box.ID, before, after *entry) {
	if len(c.observers) == 0 {
		return
	}
	change := box.Change{Before: box.Status{ID: id}, After: box.Status{ID: id}}
	if before != nil {
		change.Before = c.statusOf(before)
	}
	if after != nil {
		change.After = c.statusOf(after)
	}
	for i := 0; i < len(c.observers) && change.Before != change.After; i++ {
		c.observers[i].report(change)
	}
}
