package worker

import (
	"slices"
	"time"

	"github.com/oddci/oddci/box"
)

// A frozen box declines its leases, so that the station may deal them to others, and keeps
// them all the same. The station closes those that another box finishes. The others it grants
// again when the box renews them.

// Freeze gives back the leases of a box whose sandbox has stopped its tasks. It reports whether
// any of them has started, and so is worth keeping.
func (c *Core) Freeze(now time.Time, id box.ID) (started bool) {
	h := c.boxes[id]
	if h == nil {
		return false
	}
	h.frozen = true
	for _, run := range slices.Clone(h.runs) {
		if run.stage == returning {
			continue
		}
		c.renew(now, run)
		if run.stage == running {
			started = true
		} else {
			c.end(run)
		}
	}
	c.load(now)
	return started
}

// Thaw takes up the leases that a frozen box still has.
func (c *Core) Thaw(now time.Time, id box.ID) {
	h := c.boxes[id]
	if h == nil || !h.frozen {
		return
	}
	h.frozen = false
	for _, run := range h.runs {
		if run.stage == running {
			c.renew(now, run)
		}
	}
}

// Freeze is [Core.Freeze].
func (w *Worker) Freeze(id box.ID) (started bool) {
	w.step(func(now time.Time) { started = w.core.Freeze(now, id) })
	return started
}

// Thaw is [Core.Thaw].
func (w *Worker) Thaw(id box.ID) { w.step(func(now time.Time) { w.core.Thaw(now, id) }) }

// Frozen reports whether a box still has leases from before it froze.
func (w *Worker) Frozen(id box.ID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	h := w.core.boxes[id]
	return h != nil && h.frozen
}
