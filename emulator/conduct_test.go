package emulator

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
)

var second = box.Outcome{WallTime: time.Second, CPUTime: time.Second, PeakShare: 1}

func TestLiarsAreTheirShareOfAnyAudience(t *testing.T) {
	b, liars := newBehaviour(Conduct{Liars: 0.2}, &Population{}, 1000), 0
	for i := range 1000 {
		if b.lies(i) {
			liars++
		}
		if math.Abs(float64(liars)-0.2*float64(i+1)) > 0.5 {
			t.Fatalf("%d liars among %d boxes", liars, i+1)
		}
	}
}

func TestSpeedsAreLogUniform(t *testing.T) {
	b := newBehaviour(Conduct{Spread: 10}, &Population{Seed: 1}, 1000)
	var times []float64
	for i := range 1000 {
		times = append(times, b.slow(i, 0, second).WallTime.Seconds())
	}
	slices.Sort(times)
	if least, median, most := times[0], times[500], times[999]; least < 1 || least > 1.05 || math.Abs(median-math.Sqrt(10)) > 0.3 || most < 9.5 || most > 10 {
		t.Errorf("a second takes %.2f to %.2f s, and %.2f s on the median box", least, most, median)
	}
}

func TestSpeedsFollowTheCPU(t *testing.T) {
	boxes := []*box.Attributes{{Numbers: map[string]float64{box.CPU: 500}}, {Numbers: map[string]float64{box.CPU: 2000}}}
	b := newBehaviour(Conduct{ByCPU: true}, &Population{Boxes: boxes}, 2)
	if slow, fast := b.slow(0, 0, second), b.slow(1, 0, second); slow.CPUTime != 4*time.Second || fast.CPUTime != time.Second {
		t.Errorf("a second takes %v and %v, want 4s and 1s", slow.CPUTime, fast.CPUTime)
	}
}

func TestABoxIsSlowerWhileInUse(t *testing.T) {
	b, inUse := newBehaviour(Conduct{InUse: 0.3}, &Population{Seed: 1}, 1), 0
	for minute := range time.Duration(1000) {
		run := b.slow(0, minute*time.Minute, second)
		if slowdown := run.WallTime.Seconds(); math.Abs(slowdown*run.PeakShare-1) > 1e-6 || run.CPUTime != time.Second {
			t.Fatalf("minute %d: %+v", minute, run)
		} else if math.Abs(slowdown-1.65) < 1e-6 {
			inUse++
		}
	}
	if inUse < 250 || inUse > 350 {
		t.Errorf("in use for %d of 1000 minutes", inUse)
	}
}
