package sched

import (
	"container/list"
	"slices"

	"github.com/oddci/oddci/backend"
)

const (
	// leasesPerCore is one that runs and one that is prefetched.
	leasesPerCore = 2
	// committingPerCore bounds the results that a box keeps until they are durable.
	committingPerCore = 128
)

// member is a box in a group, or the station in a job.
type member struct {
	job       *job
	group     *group // nil for the station
	node      *node
	lender    backend.Lender // as counted in group.lenders
	arch      string         // as counted in group.archs
	present   bool
	suspect   bool     // its sandbox failed under its last task
	evicted   bool     // for that, or to make way for another lender
	leases    int      // of this group
	maxLeases int      // by its standing
	capacity  capacity // as counted in group.byCapacity
	inGroup   *list.Element

	queue   *list.List // of firstCome
	inQueue *list.Element
}

// capacity is what a further lease would find on a box.
type capacity uint8

const (
	full     capacity = iota // no room
	occupied                 // a place in its queue
	idle                     // a core
)

func (m *member) Room() int {
	n := m.node
	if !m.present || n.backingOff || n.committing >= committingPerCore*n.cores {
		return 0
	}
	room := leasesPerCore*n.cores - len(n.leases)
	if m.maxLeases > 0 {
		room = min(room, m.maxLeases-m.leases)
	}
	return max(room, 0)
}

// refresh brings the group's counts and its allocator up to date with the member.
func (m *member) refresh() {
	g := m.group
	g.byCapacity[m.capacity]--
	switch {
	case m.Room() == 0:
		m.capacity = full
	case len(m.node.leases) < m.node.cores:
		m.capacity = idle
	default:
		m.capacity = occupied
	}
	g.byCapacity[m.capacity]++
	g.allocator.Update(m)
	if m.capacity != full {
		m.node.instance.markDirty()
	}
}

func (m *member) leave() {
	g, n := m.group, m.node
	m.setSuspect(false)
	m.present = false
	g.members.Remove(m.inGroup)
	g.countLender(m.lender, -1)
	g.archs[m.arch]--
	for _, l := range slices.Clone(n.leases) {
		if l.member == m {
			l.expire()
		}
	}
	g.job.emit(backend.Event{Kind: backend.MemberLeft, Member: m})
	m.refresh()
	g.byCapacity[full]--
	n.members = remove(n.members, m)
}

// firstCome is the default allocator: first come, first served. It picks the box that has
// been idle longest or, if none is idle, the one that has had room longest.
type firstCome struct{ queues [idle + 1]list.List }

func (f *firstCome) Update(view backend.Member) {
	m := view.(*member)
	var queue *list.List
	if m.capacity != full {
		queue = &f.queues[m.capacity]
	}
	if queue == m.queue {
		return
	}
	if m.queue != nil {
		m.queue.Remove(m.inQueue)
	}
	m.queue = queue
	if queue != nil {
		m.inQueue = queue.PushBack(m)
	}
}

func (f *firstCome) Pick(demand backend.Demand) backend.Member {
	for _, queue := range [...]*list.List{&f.queues[idle], &f.queues[occupied]} {
		for e := queue.Front(); e != nil; e = e.Next() {
			if m := e.Value.(*member); demand.Allows(m) {
				queue.MoveToBack(e)
				return m
			}
		}
	}
	return nil
}
