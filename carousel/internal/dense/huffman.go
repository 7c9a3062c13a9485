package dense

import (
	"cmp"
	"math/bits"
	"slices"
)

// symbol is an entry of a Huffman code, with the plain bits that follow it.
type symbol struct{ index, extra, extraBits int }

type huffman struct {
	lengths []int // 0 for a symbol that is not used
	words   []int // the first bit lowest
}

// newHuffman returns the canonical code for the counts, which it changes.
func newHuffman(counts []int, maxLength int) huffman {
	// With fewer than two symbols a code is incomplete, which some receivers refuse.
	counts[0], counts[1] = max(counts[0], 1), max(counts[1], 1)
	h := huffman{depths(counts), make([]int, len(counts))}
	for slices.Max(h.lengths) > maxLength {
		for i := range counts {
			counts[i] = (counts[i] + 1) / 2
		}
		h.lengths = depths(counts)
	}
	word := uint16(0)
	for length := 1; length <= maxLength; length, word = length+1, word<<1 {
		for i := range h.lengths {
			if h.lengths[i] == length {
				h.words[i] = int(bits.Reverse16(word) >> (16 - length))
				word++
			}
		}
	}
	return h
}

// depths returns each counted symbol's depth in Huffman's tree.
func depths(counts []int) []int {
	weights, parents := slices.Clone(counts), make([]int, 2*len(counts))
	var leaves, joined []int // both by rising weight
	for i, count := range counts {
		if count > 0 {
			leaves = append(leaves, i)
		}
	}
	slices.SortStableFunc(leaves, func(a, b int) int { return cmp.Compare(counts[a], counts[b]) })
	for len(leaves)+len(joined) > 1 {
		parent, weight := len(weights), 0
		for range 2 {
			lightest := &leaves
			if len(leaves) == 0 || len(joined) > 0 && weights[joined[0]] < weights[leaves[0]] {
				lightest = &joined
			}
			child := (*lightest)[0]
			*lightest, parents[child], weight = (*lightest)[1:], parent, weight+weights[child]
		}
		weights, joined = append(weights, weight), append(joined, parent)
	}
	depth := make([]int, len(weights))
	for node := len(weights) - 2; node >= 0; node-- {
		if weights[node] > 0 {
			depth[node] = depth[parents[node]] + 1
		}
	}
	return depth[:len(counts)]
}

func (h *huffman) cost(s symbol) uint32 {
	const unseen = 11 // about what a rare symbol takes
	if h.lengths[s.index] == 0 {
		return uint32(unseen + s.extraBits)
	}
	return uint32(h.lengths[s.index] + s.extraBits)
}

func (h *huffman) write(out *bitWriter, s symbol) {
	out.write(h.words[s.index], h.lengths[s.index])
	out.write(s.extra, s.extraBits)
}

// bitWriter fills bytes from the lowest bit.
type bitWriter struct {
	bytes          []byte
	pending, count int
}

func (w *bitWriter) write(value, count int) {
	w.pending |= value << w.count
	for w.count += count; w.count >= 8; w.count -= 8 {
		w.bytes, w.pending = append(w.bytes, byte(w.pending)), w.pending>>8
	}
}
