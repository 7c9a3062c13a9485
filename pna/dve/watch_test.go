package dve

import (
	"math"
	"testing"
	"time"
)

func TestPeakShareIsTheBusiestSecond(t *testing.T) {
	const tick = 100 * time.Millisecond
	w := &watch{marks: []cpuMark{{}}, wallTime: 5 * time.Second}
	var cpu time.Duration
	for wall := tick; wall < w.wallTime; wall += tick {
		if cpu += tick / 10; wall > 2*time.Second && wall <= 2500*time.Millisecond {
			cpu += tick * 9 / 10
		}
		w.mark(cpuMark{wall, cpu})
	}
	// Half a second with a whole core, and half with a tenth.
	if got := w.outcome(cpu).PeakShare; math.Abs(got-0.55) > 1e-9 {
		t.Errorf("peak share %v, want 0.55", got)
	}
}
