package deepg

import "iter"

// heap is a binary min-heap whose items know their place, so that any of them
// can be removed in O(log n). Item i has children 2i+1 and 2i+2.
type heap[T ranked[T]] []T

type ranked[T any] interface {
	before(other T) bool
	movedTo(place int)
}

func (h *heap[T]) push(item T) {
	*h = append(*h, item)
	h.settle(len(*h)-1, item)
}

func (h *heap[T]) remove(place int) {
	var none T
	end := len(*h) - 1
	last := (*h)[end]
	(*h)[end] = none
	if *h = (*h)[:end]; place < end {
		h.settle(place, last)
	}
}

// settle moves the hole up or down until item belongs in it.
func (h heap[T]) settle(hole int, item T) {
	for hole > 0 && item.before(h[(hole-1)/2]) {
		hole = h.fill(hole, (hole-1)/2)
	}
	for child := 2*hole + 1; child < len(h); child = 2*hole + 1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(item) {
			break
		}
		hole = h.fill(hole, child)
	}
	h[hole] = item
	item.movedTo(hole)
}

func (h heap[T]) fill(hole, from int) int {
	h[hole] = h[from]
	h[hole].movedTo(hole)
	return from
}

// ascend yields the items in order and leaves the heap as it is. A second heap
// holds the frontier: the items whose parents are behind us. Those for which
// skip holds, which must be the lowest, are passed over without being ordered.
func ascend[T ranked[T]](h heap[T], skip func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		frontier := make(heap[cursor[T]], 0, 32)
		var reach func(place int)
		reach = func(place int) {
			switch {
			case place >= len(h):
			case skip(h[place]):
				reach(2*place + 1)
				reach(2*place + 2)
			default:
				frontier.push(cursor[T]{h[place], place})
			}
		}
		for reach(0); len(frontier) > 0 && yield(frontier[0].item); {
			place := frontier[0].place
			frontier.remove(0)
			reach(2*place + 1)
			reach(2*place + 2)
		}
	}
}

type cursor[T ranked[T]] struct {
	item  T
	place int
}

func (c cursor[T]) before(other cursor[T]) bool { return c.item.before(other.item) }
func (cursor[T]) movedTo(int)                   {}
