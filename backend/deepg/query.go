package deepg

import (
	"math"
	"slices"
	"unique"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/minheap"
)

// Outcome is how a query ended.
type Outcome string

// The outcomes.
const (
	Exact Outcome = "exact" // every box found has the sum that was asked for
	Slack Outcome = "slack" // some box found is stronger than that
	None  Outcome = "none"  // no box meets the requirements
)

// Result answers a query.
type Result[K comparable] struct {
	Outcome Outcome `json:"outcome"`
	Boxes   []K     `json:"boxes"` // the weakest first
	Sum     uint32  `json:"sum"`   // of the requirements' lower bounds, in units
	Slack   uint32  `json:"slack"` // by how much the last box exceeds Sum

	// Examined counts the boxes that were compared with the requirements; of
	// boxes with equal attributes only one is. Discarded counts those that were
	// ruled out unseen because their sum is below Sum.
	Examined  int `json:"examined"`
	Discarded int `json:"discarded"`

	// NOP estimates the problem's size: how many different boxes with k attributes
	// have that sum, C(Sum+k-1, k-1), or at most the largest int64.
	NOP int64 `json:"nop"`
}

// Find returns the count weakest boxes that meet the requirements, or as many
// as there are.
func (x *Index[K]) Find(requirements box.Requirements, count int) Result[K] {
	s := search[K]{window: x.axes.window(requirements), requirements: requirements}
	result := Result[K]{Outcome: None, Boxes: []K{}, Sum: s.low.sum()}
	tooWeak := func(t *tier[K]) bool {
		if t.sum < result.Sum {
			result.Discarded += t.boxes
		}
		return t.sum < result.Sum
	}
	for t := range ascend(x.sums, tooWeak) {
		if len(result.Boxes) >= count || uint64(t.sum) > s.highestSum {
			break
		}
		slack := t.sum - result.Sum
		for _, g := range s.fitIn(t, slack) {
			result.Boxes = append(result.Boxes, g.keys[:min(len(g.keys), count-len(result.Boxes))]...)
			result.Outcome, result.Slack = Exact, slack
		}
	}
	if result.Slack > 0 {
		result.Outcome = Slack
	}
	result.Examined, result.NOP = s.examined, nop(int(result.Sum), len(x.axes))
	return result
}

// window is requirements in levels. Rounding down keeps the order of values, so
// every fit box is inside it. Unfit ones may be too, and fail the exact test.
type window struct {
	axes       int
	low, high  levels
	highestSum uint64
	arch       unique.Handle[string] // zero for any
}

func (all axes) window(requirements box.Requirements) window {
	w := window{axes: len(all)}
	for i, axis := range all {
		w.high[i] = math.MaxUint32
		for _, c := range requirements {
			if c.Name != axis.name {
				continue
			}
			if c.Operator == box.AtLeast || c.Operator == box.Above || c.Operator == box.Equal {
				w.low[i] = max(w.low[i], axis.level(c.Number))
			}
			if c.Operator == box.AtMost || c.Operator == box.Below || c.Operator == box.Equal {
				w.high[i] = min(w.high[i], axis.level(c.Number))
			}
		}
		w.highestSum += uint64(w.high[i])
	}
	for _, c := range requirements {
		if c.Name == box.Arch && c.Operator == box.Equal {
			w.arch = unique.Make(c.Text)
		}
	}
	return w
}

func (w *window) holds(l *levels, arch unique.Handle[string]) bool {
	for i := w.axes - 1; i >= 0; i-- {
		if l[i] < w.low[i] || l[i] > w.high[i] {
			return false
		}
	}
	return w.arch == arch || w.arch == unique.Handle[string]{}
}

// search is the state of one query.
type search[K comparable] struct {
	window
	requirements box.Requirements
	examined     int
	fit          []*group[K]
}

// fitIn returns the groups of a tier that meet the requirements, in order.
func (s *search[K]) fitIn(t *tier[K], slack uint32) []*group[K] {
	for i, low := range s.low {
		if t.ceiling[i] < low {
			return nil
		}
	}
	s.fit = s.fit[:0]
	// A box whose primary attribute takes more than the slack falls short in another.
	s.descend(t.entries, 0, min(s.high[primary], s.low[primary]+slack))
	slices.SortFunc(s.fit, (*group[K]).compare)
	return s.fit
}

// descend visits the subtree at place, down to where the primary level passes limit.
func (s *search[K]) descend(entries minheap.Heap[entry[K]], place int, limit uint32) {
	for ; place < len(entries) && entries[place].levels[primary] <= limit; place = 2*place + 2 {
		if e := &entries[place]; e.levels[primary] >= s.low[primary] {
			s.examined++
			if s.holds(&e.levels, e.arch) && s.requirements.MetBy(e.group.attributes) {
				s.fit = append(s.fit, e.group)
			}
		}
		if left := 2*place + 1; left < len(entries) {
			s.descend(entries, left, limit)
		}
	}
}
