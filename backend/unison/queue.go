package unison

import (
	"container/list"

	"github.com/oddci/oddci/backend"
)

// queue is a crew's members that have room: one line for each host class of
// those with an idle core, and one for each class of the others.
type queue struct {
	hosts         *hosts
	split         *splitter
	idle, working lines
	places        map[backend.Member]place
}

type lines struct {
	byClass [classes]list.List
	best    int // no line above it has a member
}

type place struct {
	line    *list.List
	element *list.Element
}

func newQueue(hosts *hosts, split *splitter) *queue {
	return &queue{hosts: hosts, split: split, places: map[backend.Member]place{}}
}

func (q *queue) Update(m backend.Member) {
	if at, queued := q.places[m]; queued {
		at.line.Remove(at.element)
		delete(q.places, m)
	}
	if !m.Present() || m.Room() == 0 {
		return
	}
	lines, class := &q.working, q.hosts.class(m)
	if m.Leases() < m.Cores() {
		lines = &q.idle
	}
	lines.best = max(lines.best, class)
	q.places[m] = place{&lines.byClass[class], lines.byClass[class].PushBack(m)}
}

func (q *queue) Pick(d backend.Demand) backend.Member {
	if m := q.idle.first(d); m != nil || !q.split.mayQueue(d.Block()) {
		return m
	}
	return q.working.first(d)
}

func (l *lines) first(d backend.Demand) backend.Member {
	for l.best > 0 && l.byClass[l.best].Len() == 0 {
		l.best--
	}
	for class := l.best; class >= 0; class-- {
		for e := l.byClass[class].Front(); e != nil; e = e.Next() {
			if m := e.Value.(backend.Member); d.Allows(m) {
				return m
			}
		}
	}
	return nil
}
