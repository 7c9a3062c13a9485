package sched

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
)

// linger is how long a crew keeps its boxes while its next block waits.
const linger = 10 * time.Second

// sizeInstances shares the job's size among its crews: by priority, as far as they
// have runnable tasks. What is left lets a crew keep the boxes that it has, since
// a smaller size would reset some in the middle of a task.
func (j *job) sizeInstances() {
	var crews []*crew
	needy := 0
	for _, c := range j.crews {
		if j.s.now.After(c.recallEnds) {
			c.endRecall()
		}
		if c.unfinished == 0 {
			c.disband()
		} else if c.aired {
			if c.wanted = c.runnable(); c.wanted > 0 {
				needy++
			}
			crews = append(crews, c)
		}
	}
	slices.SortStableFunc(crews, func(a, b *crew) int { return cmp.Compare(b.priority(), a.priority()) })
	left := cmp.Or(j.record.Spec.Size, backend.DefaultSize)
	for _, c := range crews {
		if c.wanted > 0 {
			needy-- // each later crew is left one box, so that blocks run side by side
			c.wanted = min(c.wanted, max(left-needy, min(left, 1)))
			left -= c.wanted
		}
	}
	for _, c := range crews {
		if len(c.active) > 0 {
			c.lastBusy = j.s.now
		}
		least := c.withReplacements()
		if j.s.now.Sub(c.lastBusy) < linger {
			kept := min(max(c.size-c.wanted, 0), left)
			c.wanted, left = c.wanted+kept, left-kept
		}
		c.provision(least)
	}
}

func (c *crew) priority() float64 {
	if len(c.active) == 0 {
		return math.Inf(-1)
	}
	return c.active[0].priority
}

// runnable returns how many boxes the crew's tasks could keep busy.
func (c *crew) runnable() int {
	var boxes int64
	for _, b := range c.active {
		boxes += int64(b.needed) + b.uncutTasks()*int64(max(b.spec.Quorum, 1))
	}
	return int(min(boxes, math.MaxInt32))
}

// uncutTasks returns how many tasks the uncut records make, at most.
func (b *block) uncutTasks() int64 {
	if b.adaptive || b.uncut == 0 {
		return b.uncut
	}
	return b.prepared.Grid.Tasks() - b.cutTasks
}

// provision tells the pool the crew's size, if that has changed.
func (c *crew) provision(least int) {
	j, opening := c.job, c.instance == nil
	if opening && c.inherited && (c.wanted == 0 || slices.ContainsFunc(c.active, func(b *block) bool { return b.recalling })) {
		return // its boxes stay until it is known how many are needed
	}
	if opening {
		c.gather()
	}
	c.instance.touch()
	if !c.owned() {
		return
	}
	spec := backend.InstanceSpec{ID: c.id, Job: j.record.ID, Owner: j.record.Spec.Owner, Image: c.image, Size: c.wanted, Require: slices.Clip(c.require)}
	for _, selector := range j.selectors {
		selector.Shape(c, &spec)
	}
	if spec.Size > 0 {
		if spec.Size = max(spec.Size, least); c.woken.IsZero() {
			c.woken = j.s.now
		}
	}
	// A task that needs the word of more boxes than the size allows would never end.
	for _, b := range c.active {
		if spec.Size > 0 && b.open > 0 {
			spec.Size = max(spec.Size, b.distinct)
		}
	}
	if spec.ID, spec.Size = c.id, max(spec.Size, 0); opening || spec.Size != c.size {
		c.size = spec.Size
		j.s.Host.Hold(spec)
	}
}

// inheritSize takes an instance from before a restart to be as large as the block
// once made it, so that it is not shrunk to the few tasks that are left.
func (c *crew) inheritSize(b *block) {
	if c.inherited && c.instance == nil {
		tasks := b.cutTasks + b.uncutTasks()
		c.size = int(min(int64(c.size)+tasks*int64(max(b.spec.Quorum, 1)), math.MaxInt32))
	}
}
