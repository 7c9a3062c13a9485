package browser_test

import (
	"slices"
	"testing"

	"github.com/oddci/oddci/internal/browsertest"
)

// BenchmarkATab compares the median time of a task in a tab with that in pna/dve. A tab
// can only measure wall time, so run it on an idle machine.
func BenchmarkATab(b *testing.B) {
	const runs = 7
	median := func(endings []ending) float64 {
		var times []float64
		for _, e := range endings {
			times = append(times, e.CPUTime)
		}
		return slices.Sorted(slices.Values(times))[runs/2]
	}
	guests := []guest{{Code: browsertest.BuildGo(b, "examples/mersenne").Bytes, Tasks: slices.Repeat([]guestTask{{Input: []byte("4423\n")}}, runs)}}
	for b.Loop() {
		inTab, inPool := median(playInBrowser[[]ending](b, "sandbox.js", guests)), median(runInPool(b, guests))
		b.ReportMetric(inTab, "tab-ms")
		b.ReportMetric(inTab/inPool, "tab/dve")
	}
}
