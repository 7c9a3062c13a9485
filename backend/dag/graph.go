// Package dag decides which blocks of a job may start, and which come first.
//
// It is not a stable API, and may change in any release.
package dag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/oddci/oddci/backend"
)

// Graph is the shape of a job: which blocks wait for which. Blocks are numbered
// from 0, in the job's order.
type Graph struct {
	parents, children [][]int
	order             []int // parents before children
}

// Of returns the graph of a job. It fails as [backend.JobSpec.Order] does.
func Of(spec *backend.JobSpec) (*Graph, error) {
	if _, err := spec.Order(); err != nil {
		return nil, err
	}
	numbers := map[string]int{}
	for i := range spec.Blocks {
		numbers[spec.Blocks[i].Name] = i
	}
	parents := make([][]int, len(spec.Blocks))
	for i := range spec.Blocks {
		for _, name := range spec.Blocks[i].After {
			parents[i] = append(parents[i], numbers[name])
		}
	}
	return New(parents)
}

// New makes the graph in which block i waits for parents[i].
func New(parents [][]int) (*Graph, error) {
	g := &Graph{parents: make([][]int, len(parents)), children: make([][]int, len(parents))}
	for block := range parents {
		g.parents[block] = slices.Compact(slices.Sorted(slices.Values(parents[block])))
		for _, parent := range g.parents[block] {
			if parent < 0 || parent >= len(parents) {
				return nil, fmt.Errorf("block %d waits for block %d, but there are only %d", block, parent, len(parents))
			}
			g.children[parent] = append(g.children[parent], block)
		}
	}
	frontier, roots := g.Start()
	g.order = roots
	for next := 0; next < len(g.order); next++ {
		g.order = append(g.order, frontier.Finish(g.order[next])...)
	}
	if len(g.order) < len(parents) {
		return nil, errors.New("its blocks wait for each other in a cycle")
	}
	return g, nil
}

// Parents returns the blocks that a block waits for, each once and in order.
func (g *Graph) Parents(block int) []int { return slices.Clone(g.parents[block]) }

// Priorities returns each block's priority by the paper's Algorithm 5. No two
// are equal, and the higher runs first.
//
// The whole part is the block's level, the length of the longest chain below
// it. The fraction favours, within a level, the block with more children that
// wait for it alone, and then the one that comes first in the job.
func (g *Graph) Priorities() []float64 {
	level := make([]int, len(g.order))
	onlyChildren := make([]int, len(g.order))
	byLevel := map[int][]int{}
	for _, block := range slices.Backward(g.order) {
		for _, child := range g.children[block] {
			level[block] = max(level[block], level[child]+1)
			if len(g.parents[child]) == 1 {
				onlyChildren[block]++
			}
		}
		byLevel[level[block]] = append(byLevel[level[block]], block)
	}
	priorities := make([]float64, len(g.order))
	for level, blocks := range byLevel {
		slices.SortFunc(blocks, func(a, b int) int { return cmp.Or(onlyChildren[a]-onlyChildren[b], b-a) })
		for rank, block := range blocks {
			priorities[block] = float64(level) + float64(rank)/float64(len(blocks))
		}
	}
	return priorities
}

// Frontier follows one run of a job, and tells which blocks may start.
type Frontier struct {
	graph   *Graph
	waiting []int // unfinished parents, by block
}

// Start begins a run and returns the blocks that wait for none.
func (g *Graph) Start() (frontier *Frontier, ready []int) {
	frontier = &Frontier{g, make([]int, len(g.parents))}
	for block, parents := range g.parents {
		frontier.waiting[block] = len(parents)
		if len(parents) == 0 {
			ready = append(ready, block)
		}
	}
	return frontier, ready
}

// Finish records, once, that a block is done. It returns the blocks that were
// waiting for nothing else.
func (f *Frontier) Finish(block int) (ready []int) {
	for _, child := range f.graph.children[block] {
		f.waiting[child]--
		if f.waiting[child] == 0 {
			ready = append(ready, child)
		}
	}
	return ready
}
