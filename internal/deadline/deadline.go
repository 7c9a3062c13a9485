// Package deadline keeps deadlines for passive state machines, which have no timers.
package deadline

import (
	"time"

	"github.com/oddci/oddci/internal/minheap"
)

// Entry is a value's place in a [Queue]. Embed it in the value, and set Value.
type Entry[T any] struct {
	Value  T
	due    time.Time
	serial uint64 // 0 while it has no deadline
	index  int
}

// Before implements [minheap.Item].
func (e *Entry[T]) Before(other *Entry[T]) bool {
	sooner := e.due.Compare(other.due)
	return sooner < 0 || sooner == 0 && e.serial < other.serial
}

// MovedTo implements [minheap.Item].
func (e *Entry[T]) MovedTo(index int) { e.index = index }

// Queue orders entries by deadline, and equal ones as they were set. The zero
// value is empty.
type Queue[T any] struct {
	heap minheap.Heap[*Entry[T]]
	sets uint64
}

// Set gives the entry a deadline in place of any that it had.
func (q *Queue[T]) Set(e *Entry[T], due time.Time) {
	queued := e.serial != 0
	q.sets++
	e.due, e.serial = due, q.sets
	if queued {
		q.heap.Fix(e.index)
	} else {
		q.heap.Push(e)
	}
}

// Clear takes away the entry's deadline, if it has one.
func (q *Queue[T]) Clear(e *Entry[T]) {
	if e.serial != 0 {
		q.heap.Remove(e.index)
		e.serial = 0
	}
}

// Next returns the earliest deadline.
func (q *Queue[T]) Next() (due time.Time, ok bool) {
	if len(q.heap) == 0 {
		return due, false
	}
	return q.heap[0].due, true
}

// Pop removes and returns a value that is due by now, the earliest first.
func (q *Queue[T]) Pop(now time.Time) (value T, ok bool) {
	if due, ok := q.Next(); !ok || due.After(now) {
		return value, false
	}
	first := q.heap[0]
	q.Clear(first)
	return first.Value, true
}
