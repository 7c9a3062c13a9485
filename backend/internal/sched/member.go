package sched

import (
	"container/list"
	"slices"

	"github.com/oddci/oddci/backend"
)

const (
	// leasesPerCore is one that runs and one that is fetched ahead.
	leasesPerCore = 2
	// closingPerCore bounds the results that a box keeps until they are durable.
	closingPerCore = 128
)

// member is a box in a crew, or the station in a job.
type member struct {
	job       *job
	crew      *crew
	peer      *peer
	present   bool
	suspect   bool // its sandbox failed under its last task
	dismissed bool // it is being evicted for that
	leases    int  // of this crew
	maxLeases int  // by its standing
	counted   capacity
	inCrew    *list.Element

	queue   *list.List // of firstCome
	inQueue *list.Element
}

// capacity is what a further lease would find on a box.
type capacity uint8

const (
	full     capacity = iota
	occupied          // a place in its queue
	idle              // a core
)

func (m *member) Room() int {
	p := m.peer
	if !m.present || p.resting || p.closing >= closingPerCore*p.cores {
		return 0
	}
	room := leasesPerCore*p.cores - len(p.leases)
	if m.maxLeases > 0 {
		room = min(room, m.maxLeases-m.leases)
	}
	return max(room, 0)
}

func (m *member) capacity() capacity {
	switch {
	case m.Room() == 0:
		return full
	case len(m.peer.leases) < m.peer.cores:
		return idle
	}
	return occupied
}

// refresh brings the crew's counts and its allocator up to date with the member.
func (m *member) refresh() {
	c := m.crew
	c.census[m.counted]--
	m.counted = m.capacity()
	c.census[m.counted]++
	c.allocator.Update(m)
	if m.counted != full {
		m.peer.instance.touch()
	}
}

func (m *member) leave() {
	c, p := m.crew, m.peer
	m.setSuspect(false)
	m.present = false
	c.members.Remove(m.inCrew)
	for _, l := range slices.Clone(p.leases) {
		if l.member == m {
			l.lose()
		}
	}
	c.job.emit(backend.Event{Kind: backend.MemberLeft, Member: m})
	m.refresh()
	c.census[full]--
	p.members = slices.DeleteFunc(p.members, func(other *member) bool { return other == m })
}

// firstCome is the allocator of a job without one: the box that has been idle
// longest or, if none is, the one that has had room longest.
type firstCome struct{ queues [idle + 1]list.List }

func (f *firstCome) Update(view backend.Member) {
	m := view.(*member)
	var queue *list.List
	if m.counted != full {
		queue = &f.queues[m.counted]
	}
	if queue == m.queue {
		return
	}
	if m.queue != nil {
		m.queue.Remove(m.inQueue)
	}
	if m.queue = queue; queue != nil {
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
