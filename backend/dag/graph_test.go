package dag

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPrioritiesOfFigure5(t *testing.T) {
	const a, b, c, d, e, f = 0, 1, 2, 3, 4, 5
	graph, err := New([][]int{a: {}, b: {a}, c: {a}, d: {c}, e: {b, d}, f: {b}})
	if err != nil {
		t.Fatal(err)
	}
	want := []float64{a: 3, c: 2, b: 1.5, d: 1, e: 0.5, f: 0}
	if got := graph.Priorities(); !slices.Equal(got, want) {
		t.Errorf("priorities %v, want %v", got, want)
	}
}

func TestOnlyChildrenOutrankTheOrderOfTheJob(t *testing.T) {
	// Block 3 names its one parent twice.
	graph, _ := New([][]int{{}, {}, {0, 1}, {1, 1}})
	if got := graph.Priorities(); got[0] != 1 || got[1] != 1.5 {
		t.Errorf("priorities %v, want 1 and 1.5 first", got)
	}
}

func TestBadGraphsAreRefused(t *testing.T) {
	for _, parents := range [][][]int{{{0}}, {{}, {0, 2}, {1}}, {{1}}, {{-1}}} {
		if _, err := New(parents); err == nil {
			t.Errorf("%v was accepted", parents)
		}
	}
}

func TestRandomGraphs(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 200 {
		order := random.Perm(1 + random.IntN(30))
		parents := make([][]int, len(order))
		for i, block := range order[1:] {
			for range random.IntN(4) {
				parents[block] = append(parents[block], order[random.IntN(i+1)])
			}
		}
		graph, err := New(parents)
		if err != nil {
			t.Fatal(err)
		}
		priorities := graph.Priorities()
		if len(slices.Compact(slices.Sorted(slices.Values(priorities)))) != len(order) {
			t.Fatalf("%v has equal priorities: %v", parents, priorities)
		}
		done := map[int]bool{}
		for frontier, ready := graph.Start(); len(ready) > 0; {
			i := random.IntN(len(ready))
			block := ready[i]
			if done[block] || slices.ContainsFunc(parents[block], func(p int) bool { return !done[p] || priorities[p] <= priorities[block] }) {
				t.Fatalf("in %v, block %d starts twice, too early, or above a parent", parents, block)
			}
			done[block] = true
			ready = append(slices.Delete(ready, i, i+1), frontier.Finish(block)...)
		}
		if len(done) != len(order) {
			t.Fatalf("in %v, only %d blocks started", parents, len(done))
		}
	}
}
