package census

import (
	"slices"

	"github.com/oddci/oddci/internal/wire"
)

// boundFor returns the highest bound that has only count of the ranked boxes below it.
func (c *Census) boundFor(count int, rankOf func(*entry) (wire.Rank, bool)) wire.Rank {
	// Whenever the list reaches twice what is needed its upper half is dropped, so
	// that memory follows the count and not the audience.
	bound, ranks := wire.AnyRank, slices.Grow(c.ranks[:0], min(2*count+1, len(c.boxes)))
	for i := range c.boxes {
		rank, ok := rankOf(&c.boxes[i])
		if !ok || !rank.Below(bound) {
			continue
		}
		ranks = append(ranks, rank)
		if len(ranks) > 2*count {
			bound, ranks = quickselect(ranks, count), ranks[:count]
		}
	}
	if len(ranks) > count {
		bound = quickselect(ranks, count)
	}
	const keptRanks = 1 << 16
	if cap(ranks) <= keptRanks {
		c.ranks = ranks
	}
	return bound
}

// quickselect returns the rank that sorting would put at n, and leaves
// the lower ones before it. Tickets are hashes, so any pivot is a random one.
func quickselect(ranks []wire.Rank, n int) wire.Rank {
	for low, high := 0, len(ranks)-1; low < high; {
		pivot, i, j := ranks[n], low, high
		for i <= j {
			for ranks[i].Below(pivot) {
				i++
			}
			for pivot.Below(ranks[j]) {
				j--
			}
			if i <= j {
				ranks[i], ranks[j] = ranks[j], ranks[i]
				i, j = i+1, j-1
			}
		}
		if j < n {
			low = i
		}
		if n < i {
			high = j
		}
	}
	return ranks[n]
}
