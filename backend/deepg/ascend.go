package deepg

import (
	"iter"

	"github.com/oddci/oddci/internal/minheap"
)

// ascend yields the items in order and leaves the heap as it is. A second heap
// holds the frontier: the items whose parents are behind us. Those for which
// skip holds, which must be the lowest, are passed over without being ordered.
func ascend[T minheap.Item[T]](h minheap.Heap[T], skip func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		frontier := make(minheap.Heap[cursor[T]], 0, 32)
		var reach func(place int)
		reach = func(place int) {
			switch {
			case place >= len(h):
			case skip(h[place]):
				reach(2*place + 1)
				reach(2*place + 2)
			default:
				frontier.Push(cursor[T]{h[place], place})
			}
		}
		for reach(0); len(frontier) > 0 && yield(frontier[0].item); {
			place := frontier[0].place
			frontier.Remove(0)
			reach(2*place + 1)
			reach(2*place + 2)
		}
	}
}

type cursor[T minheap.Item[T]] struct {
	item  T
	place int
}

func (c cursor[T]) Before(other cursor[T]) bool { return c.item.Before(other.item) }
func (cursor[T]) MovedTo(int)                   {}
