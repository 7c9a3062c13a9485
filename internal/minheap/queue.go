package minheap

import "cmp"

// Queue yields the value with the least key first, and values with equal keys in
// the order in which they came. The zero value is empty.
type Queue[K cmp.Ordered, V any] struct {
	heap   Heap[queued[K, V]]
	pushed uint64
}

type queued[K cmp.Ordered, V any] struct {
	key    K
	serial uint64
	value  V
}

func (a queued[K, V]) Before(b queued[K, V]) bool {
	return a.key < b.key || a.key == b.key && a.serial < b.serial
}

func (queued[K, V]) MovedTo(int) {}

// Len returns the number of values.
func (q *Queue[K, V]) Len() int { return len(q.heap) }

// Clear removes every value and keeps the memory.
func (q *Queue[K, V]) Clear() {
	clear(q.heap)
	q.heap = q.heap[:0]
}

// Push adds a value.
func (q *Queue[K, V]) Push(key K, value V) {
	q.pushed++
	q.heap.Push(queued[K, V]{key, q.pushed, value})
}

// Least returns the least key of a queue that is not empty.
func (q *Queue[K, V]) Least() K { return q.heap[0].key }

// Pop removes the first value of a queue that is not empty.
func (q *Queue[K, V]) Pop() (K, V) {
	first := q.heap.Remove(0)
	return first.key, first.value
}
