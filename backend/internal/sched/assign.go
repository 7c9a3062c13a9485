package sched

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
)

const (
	// leasesPerAdvance lets messages in between the leases of a large instance.
	leasesPerAdvance = 1024
	// lookAhead bounds the blocks, and a block's waiting tasks, that are tried when those
	// before them find no box.
	lookAhead = 8
	// spareWaiting bounds the tasks that wait for particular boxes, beyond what the members can hold.
	spareWaiting = 64
	// defaultTimeLimit is the one that sandboxes give a task without a limit.
	defaultTimeLimit = time.Hour
)

// markAssignable says that the block has a task to assign.
func (b *block) markAssignable() {
	g := b.group
	if !b.assignable {
		b.assignable = true
		g.assignable = insertByPriority(g.assignable, b)
	}
	if g.instance != nil {
		g.instance.markDirty()
	}
}

// assignTasks lets the instance's groups grant one lease each, in turn, until none can. It
// pauses while a task is being located, so that no other takes the box that is meant for it.
func (in *instance) assignTasks() {
	if slices.ContainsFunc(in.groups, func(g *group) bool { return g.locating > 0 }) {
		return
	}
	for granted, passed := 0, 0; passed < len(in.groups); {
		if in.s.flow.congested() {
			in.s.flow.stall(in)
			return
		}
		if granted == leasesPerAdvance {
			in.markDirty()
			return
		}
		turn := (in.turn + passed) % len(in.groups)
		g := in.groups[turn]
		assigned := g.assignOne()
		if assigned {
			in.turn, passed = turn+1, 0
			granted++
		} else {
			passed++
		}
		if g.locating > 0 {
			return
		}
	}
}

// assignOne leases a task of the first block that has one, or else a replica. Like the
// functions below it, it reports whether it found a box.
func (g *group) assignOne() bool {
	g.job.applyStandings()
	if g.byCapacity[idle]+g.byCapacity[occupied] == 0 {
		return false
	}
	for i := 0; i < min(len(g.assignable), lookAhead); {
		b := g.assignable[i]
		if b.state != backend.Running || !b.hasUnassigned() {
			b.assignable = false
			g.assignable = slices.Delete(g.assignable, i, i+1)
			continue
		}
		assigned := g.mayAssign(b) && b.assignOne()
		if assigned {
			return true
		}
		i++
	}
	return g.assignReplica()
}

func (b *block) hasUnassigned() bool { return b.uncut > 0 || b.waiting.Len() > 0 }

// mayAssign keeps the last tasks at the station until a core is idle, so that none waits
// behind a long one while another box has nothing to do. It does not where jobs share the
// boxes, since another job's prefetched tasks may never let a core go idle.
func (g *group) mayAssign(b *block) bool {
	if g.byCapacity[idle] > 0 || len(g.instance.groups) > 1 {
		return true
	}
	otherBlocks := len(g.assignable) - 1
	return b.uncutTasks()+int64(b.waiting.Len()+otherBlocks) > int64(g.expectedMembers())
}

func (b *block) assignOne() bool {
	for range min(b.waiting.Len(), lookAhead) {
		t := firstTask(&b.waiting)
		var m *member
		if !t.checkable || t.hasOtherVoter() {
			m = b.pick(t)
		}
		if m != nil {
			b.job.s.leaseTask(t, m)
			return true
		}
		b.waiting.MoveToBack(t.inWaiting)
	}
	if b.uncut == 0 || b.waiting.Len() >= spareWaiting+leasesPerCore*b.group.members.Len() {
		return false
	}
	m := b.pick(nil)
	if m != nil {
		b.leaseNewTask(m)
	}
	return m != nil
}

// pick asks the allocator for a box for the task or, given nil, for a new task.
func (b *block) pick(t *task) *member {
	d := demand{b, t}
	m, _ := b.group.allocator.Pick(d).(*member)
	if !d.Allows(m) {
		return nil
	}
	return m
}

func (b *block) leaseNewTask(m *member) {
	if len(b.located) == 0 {
		b.locate(m, func() { b.leaseNewTask(m) })
		return
	}
	t := b.cut()
	switch {
	case t == nil:
	case m.Room() > 0:
		b.job.s.leaseTask(t, m)
	default: // the box has left while the task was being located
		t.updateLists()
	}
}

// assignReplica gives an idle box a task that another is running, of a block that has no other.
func (g *group) assignReplica() bool {
	if g.byCapacity[idle] == 0 {
		return false
	}
	for _, b := range g.active {
		if b.state != backend.Running || b.hasUnassigned() || b.leased.Len() == 0 {
			continue
		}
		t := b.chooseReplica()
		if t == nil || t.block != b {
			continue
		}
		m := b.pick(t)
		if m != nil {
			g.job.s.leaseTask(t, m)
			return true
		}
	}
	return false
}

// chooseReplica returns a task for a further box, or nil. Even without a replicator that is
// one whose box has had time to run it twice, and still renews the lease.
func (b *block) chooseReplica() *task {
	oldest := firstTask(&b.leased)
	timeLimit := min(cmp.Or(b.spec.Limits.Time, defaultTimeLimit), math.MaxInt64/4)
	if b.job.s.now.Sub(oldest.leases[len(oldest.leases)-1].granted) > leasesPerCore*timeLimit+renewalTimeout {
		return oldest
	}
	if b.job.plugin.Replicator == nil {
		return nil
	}
	t, _ := b.job.plugin.Replicator.Replica(b).(*task)
	return t
}

type demand struct {
	block *block
	task  *task
}

func (d demand) Block() backend.Block { return d.block }

func (d demand) Task() backend.Task {
	if d.task == nil {
		return nil
	}
	return d.task
}

func (d demand) Allows(view backend.Member) bool {
	m, _ := view.(*member)
	return m != nil && m.group == d.block.group && m.Room() > 0 && (d.task == nil || d.task.allows(m))
}
