// Package minheap is a priority queue that, unlike container/heap, keeps its
// items unboxed and so allocates nothing per item.
package minheap

import "cmp"

// Heap yields the item with the least key first, and items with equal keys in
// the order in which they came. The zero value is empty.
type Heap[K cmp.Ordered, V any] struct {
	entries []entry[K, V]
	pushed  uint64
}

type entry[K cmp.Ordered, V any] struct {
	key    K
	serial uint64
	value  V
}

// Len returns the number of items.
func (h *Heap[K, V]) Len() int { return len(h.entries) }

// Clear removes every item and keeps the memory.
func (h *Heap[K, V]) Clear() {
	clear(h.entries)
	h.entries = h.entries[:0]
}

// Push adds an item.
func (h *Heap[K, V]) Push(key K, value V) {
	h.pushed++
	h.entries = append(h.entries, entry[K, V]{key, h.pushed, value})
	for child := len(h.entries) - 1; child > 0 && h.before(child, (child-1)/2); child = (child - 1) / 2 {
		h.swap(child, (child-1)/2)
	}
}

// Least returns the least key of a heap that is not empty.
func (h *Heap[K, V]) Least() K { return h.entries[0].key }

// Pop removes the first item of a heap that is not empty.
func (h *Heap[K, V]) Pop() (K, V) {
	first, last := h.entries[0], len(h.entries)-1
	h.entries[0], h.entries[last] = h.entries[last], entry[K, V]{}
	h.entries = h.entries[:last]
	for parent, child := 0, 1; child < last; parent, child = child, 2*child+1 {
		if child+1 < last && h.before(child+1, child) {
			child++
		}
		if !h.before(child, parent) {
			break
		}
		h.swap(child, parent)
	}
	return first.key, first.value
}

func (h *Heap[K, V]) before(i, j int) bool {
	a, b := &h.entries[i], &h.entries[j]
	return a.key < b.key || a.key == b.key && a.serial < b.serial
}

func (h *Heap[K, V]) swap(i, j int) { h.entries[i], h.entries[j] = h.entries[j], h.entries[i] }
