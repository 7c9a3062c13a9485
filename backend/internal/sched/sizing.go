package sched

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
)

// keepIdleFor is how long a group keeps its boxes while its next block waits.
const keepIdleFor = 10 * time.Second

// sizeInstances shares the job's size among its groups: by priority, as far as they have
// runnable tasks. What is left lets a group keep the boxes that it has, since a smaller size
// would reset some in the middle of a task.
func (j *job) sizeInstances() {
	groups := j.groupsOnAir()
	withTasks := 0
	for _, g := range groups {
		g.wanted = g.usableBoxes()
		if g.wanted > 0 {
			withTasks++
		}
	}
	left := cmp.Or(j.record.Spec.Size, backend.DefaultSize)
	for _, g := range groups {
		if g.wanted > 0 {
			withTasks-- // each later group is left one box, so that blocks run side by side
			g.wanted = min(g.wanted, max(left-withTasks, min(left, 1)))
			left -= g.wanted
		}
	}
	for _, g := range groups {
		if len(g.active) > 0 {
			g.lastActive = j.s.now
		}
		atLeast := g.sizeWithReplacements()
		if j.s.now.Sub(g.lastActive) < keepIdleFor {
			kept := min(max(g.size-g.wanted, 0), left)
			g.wanted += kept
			left -= kept
		}
		g.provision(atLeast)
	}
}

// groupsOnAir returns the groups that need an instance, by priority. Those that have finished
// leave theirs.
func (j *job) groupsOnAir() (groups []*group) {
	for _, g := range j.groups {
		if j.s.now.After(g.reservedUntil) {
			g.endReservations()
		}
		if g.unfinished == 0 {
			g.leaveInstance()
		} else if g.needsImage {
			groups = append(groups, g)
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.priority(), a.priority()) })
	return groups
}

func (g *group) priority() float64 {
	if len(g.active) == 0 {
		return math.Inf(-1)
	}
	return g.active[0].priority
}

// usableBoxes returns how many boxes the group's tasks could keep busy.
func (g *group) usableBoxes() int {
	var boxes int64
	for _, b := range g.active {
		boxes += int64(b.neededResults) + b.uncutTasks()*int64(max(b.spec.Quorum, 1))
	}
	return int(min(boxes, math.MaxInt32))
}

// provision joins the group's instance and, if that is its own, sets the size.
func (g *group) provision(atLeast int) {
	if g.instance == nil {
		restoring := slices.ContainsFunc(g.active, func(b *block) bool { return b.restoring })
		if g.inherited && (g.wanted == 0 || restoring) {
			return // its boxes stay until it is known how many are needed
		}
		g.joinInstance()
	}
	g.instance.markDirty()
	if !g.owned() {
		g.instance.reconciler.step()
		return
	}
	g.makeWayForVoters()
	spec := g.instanceSpec(atLeast)
	if spec.Size > 0 && g.firstWanted.IsZero() {
		g.firstWanted = g.job.s.now
	}
	g.size = spec.Size
	g.instance.reconciler.setSpec(spec)
}

// instanceSpec returns what the group asks of the pool, as the job's selectors have shaped it.
func (g *group) instanceSpec(atLeast int) backend.InstanceSpec {
	j := g.job
	spec := backend.InstanceSpec{
		ID: g.instanceID, Job: j.record.ID, Owner: j.record.Spec.Owner, Image: g.image, Size: g.wanted, Require: slices.Clip(g.require),
	}
	for _, selector := range j.selectors {
		selector.Shape(g, &spec)
	}
	spec.ID = g.instanceID
	if spec.Size <= 0 {
		spec.Size = 0
		return spec
	}
	spec.Size = max(spec.Size, atLeast)
	// A task that needs results from more boxes than the size allows would never end.
	for _, b := range g.active {
		if b.openTasks > 0 {
			spec.Size = max(spec.Size, b.neededBoxes)
		}
	}
	return spec
}

// inheritSize takes an instance from before a restart to be as large as the block once made
// it, so that it is not shrunk to the few tasks that are left.
func (g *group) inheritSize(b *block) {
	if g.inherited && g.instance == nil {
		tasks := b.cutTasks + b.uncutTasks()
		g.size = int(min(int64(g.size)+tasks*int64(max(b.spec.Quorum, 1)), math.MaxInt32))
	}
}
