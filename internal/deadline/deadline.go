// Package deadline keeps deadlines for passive state machines, which have no timers.
package deadline

import (
	"container/heap"
	"time"
)

// Entry is a value's place in an [Agenda]. Embed it in the value, and set Value.
type Entry[T any] struct {
	Value T
	due   time.Time
	order uint64
	place int // in the heap, counted from 1; 0 when it has no deadline
}

// Agenda orders entries by deadline, and equal ones as they were set. The zero
// value is empty.
type Agenda[T any] struct {
	entries entries[T]
	sets    uint64
}

// Set gives the entry a deadline in place of any that it had.
func (a *Agenda[T]) Set(e *Entry[T], due time.Time) {
	a.sets++
	e.due, e.order = due, a.sets
	if e.place == 0 {
		heap.Push(&a.entries, e)
	} else {
		heap.Fix(&a.entries, e.place-1)
	}
}

// Clear takes away the entry's deadline, if it has one.
func (a *Agenda[T]) Clear(e *Entry[T]) {
	if e.place != 0 {
		heap.Remove(&a.entries, e.place-1)
	}
}

// Next returns the earliest deadline.
func (a *Agenda[T]) Next() (due time.Time, ok bool) {
	if len(a.entries) == 0 {
		return due, false
	}
	return a.entries[0].due, true
}

// Pop removes and returns a value that is due by now, the earliest first.
func (a *Agenda[T]) Pop(now time.Time) (value T, ok bool) {
	if due, ok := a.Next(); !ok || due.After(now) {
		return value, false
	}
	return heap.Pop(&a.entries).(*Entry[T]).Value, true
}

type entries[T any] []*Entry[T]

func (h entries[T]) Len() int { return len(h) }

func (h entries[T]) Less(i, j int) bool {
	sooner := h[i].due.Compare(h[j].due)
	return sooner < 0 || sooner == 0 && h[i].order < h[j].order
}

func (h entries[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *entries[T]) Push(x any) {
	*h = append(*h, x.(*Entry[T]))
	(*h)[len(*h)-1].place = len(*h)
}

func (h *entries[T]) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h, e.place = nil, (*h)[:last], 0
	return e
}
