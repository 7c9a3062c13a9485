package dtn

import (
	"math"
	"testing"
)

func TestAgainstThePaper(t *testing.T) {
	// Where ours is known to be further off, as docs/contact-networks.md reports.
	tolerances := map[string]float64{"40 nodes/waterfilling": 0.45, "tasks of 60 s/upcod": 0.3}
	speedups := map[string]float64{}
	for _, c := range PaperCases(100) {
		previous := math.Inf(1)
		for _, allocator := range Allocators()[:len(c.Paper)] {
			name := c.Name + "/" + string(allocator)
			c.Scenario.Allocator = allocator
			got := emulate(t, c.Scenario, 30).Speedup.Mean
			if math.Abs(got/c.Paper[allocator]-1) > max(tolerances[name], 0.25) {
				t.Errorf("%s: speedup %.2f, and the paper's is %.1f", name, got, c.Paper[allocator])
			}
			if got >= previous {
				t.Errorf("%s: %.2f beats an allocator that knows more", name, got)
			}
			previous, speedups[name] = got, got
		}
	}
	for _, allocator := range []string{"waterfilling", "pcod", "upcod"} {
		if speedups["DAG with priorities/"+allocator] <= speedups["DAG without/"+allocator] {
			t.Errorf("priorities do not help %s", allocator)
		}
	}
}

func BenchmarkBaseCase(b *testing.B) {
	for _, allocator := range Allocators() {
		b.Run(string(allocator), func(b *testing.B) {
			s := BaseCase()
			s.Allocator = allocator
			for b.Loop() {
				if _, err := Emulate(b.Context(), s, 1, 30); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
