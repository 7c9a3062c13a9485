// Package minheap has a binary min-heap that, unlike container/heap, keeps its
// items unboxed and so allocates nothing per item.
package minheap

// Item is what a [Heap] holds.
type Item[T any] interface {
	Before(other T) bool
	// MovedTo tells an item its index, which [Heap.Remove] and [Heap.Fix] take.
	MovedTo(index int)
}

// Heap has its least item at index 0. Item i has the children 2i+1 and 2i+2.
type Heap[T Item[T]] []T

// Push adds an item.
func (h *Heap[T]) Push(item T) {
	*h = append(*h, item)
	h.Fix(len(*h) - 1)
}

// Remove removes and returns the item at an index.
func (h *Heap[T]) Remove(index int) T {
	var none T
	items, last := *h, len(*h)-1
	removed := items[index]
	items[index], items[last] = items[last], none
	*h = items[:last]
	if index < last {
		h.Fix(index)
	}
	return removed
}

// Fix moves the item at an index up or down to where it belongs.
func (h Heap[T]) Fix(index int) {
	item := h[index]
	for index > 0 && item.Before(h[(index-1)/2]) {
		parent := (index - 1) / 2
		h.put(index, h[parent])
		index = parent
	}
	for child := 2*index + 1; child < len(h); child = 2*index + 1 {
		if child+1 < len(h) && h[child+1].Before(h[child]) {
			child++
		}
		if !h[child].Before(item) {
			break
		}
		h.put(index, h[child])
		index = child
	}
	h.put(index, item)
}

func (h Heap[T]) put(index int, item T) {
	h[index] = item
	item.MovedTo(index)
}
