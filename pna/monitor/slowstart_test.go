package monitor

import (
	"math"
	"testing"
)

func TestSlowStartDoublesAndThenKeepsToTheFloor(t *testing.T) {
	s := slowStart{window: 3 * 3600_000, floor: 1000}
	rateAt := func(ms float64) float64 { return s.shareBy(ms+1) - s.shareBy(ms) }
	near := func(what string, got, want float64) {
		t.Helper()
		if math.Abs(got-want) > want/100 {
			t.Errorf("%s is %g, and should be %g", what, got, want)
		}
	}
	near("the first rate", rateAt(0), 1/s.window)
	near("the rate after three repetitions", rateAt(3*450), 8/s.window)
	near("the last rate", rateAt(s.floorAt()+100), 1/s.floor)
	near("the longest wait", s.timeOf(1), 6400)
	for _, share := range []float64{1e-6, 0.01, 0.5, 0.99} {
		near("a share, there and back", s.shareBy(s.timeOf(share)), share)
	}
}
