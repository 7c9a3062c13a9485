package simulation

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

var crowdSize = flag.Int("crowd", 200_000, "boxes that arrive within a second, in TestACrowdInOneSecondKeepsToTheRate")

// crowdTrial follows the heartbeat rate, and the true size of one instance.
type crowdTrial struct {
	*trial
	instance uuid.UUID
	size     int

	beatsAt  []int // by each step
	peakRate float64
}

// The audience of these trials is to their rate as two million boxes are to the default.
const crowdRate, crowdAudience = 1000, 40_000

func newCrowdTrial(t *testing.T, c config) *crowdTrial {
	t.Parallel()
	return &crowdTrial{trial: newTrial(t, c)}
}

func (w *crowdTrial) ask(size int) { w.instance, w.size = w.open(size), size }

// arrive tunes boxes in over one second, behind twenty tuners.
func (w *crowdTrial) arrive(boxes int) {
	const tuners = 20
	for range tuners {
		w.tuneIn(boxes / tuners)
		w.run(time.Second/tuners, w.watch)
	}
}

func (w *crowdTrial) watch() {
	const steps = int(2 * time.Second / step)
	w.beatsAt = append(w.beatsAt, w.beats)
	w.peakRate = max(w.peakRate, float64(w.beats-w.beatsAt[max(len(w.beatsAt)-1-steps, 0)])/2)
	if w.peakRate > 2*w.heartbeatRate {
		w.failf("%.0f heartbeats a second, where %.0f are allowed", w.peakRate, w.heartbeatRate)
	}
	if w.inInstances > w.size*102/100 {
		w.failf("%d boxes have joined an instance of %d", w.inInstances, w.size)
	}
}

// wantFull waits for the instance, and then for the routine heartbeats that follow its wakeup.
func (w *crowdTrial) wantFull(within time.Duration) {
	w.t.Helper()
	start := w.Now()
	for w.Now().Sub(start) < within && (w.station == nil || w.sized(w.instance, w.size) != nil) {
		w.run(time.Second, w.watch)
	}
	w.wantSize(w.instance, w.size)
	took := w.Now().Sub(start)
	w.run(time.Minute, w.watch)
	w.wantSize(w.instance, w.size)
	w.t.Logf("full after %v, with at most %.2f times the rate in 2 s", took, w.peakRate/w.heartbeatRate)
}

func (w *crowdTrial) setLoss(tuners int, loss float64) {
	for _, t := range w.tuners[:tuners] {
		t.loss = loss
	}
}

func TestAnUnknownCrowdIsCountedAndWokenAtTheRate(t *testing.T) {
	for name, story := range map[string]func(*crowdTrial){
		"the station comes first": func(w *crowdTrial) {
			w.ask(crowdAudience / 2)
			w.run(10 * time.Second)
			w.arrive(crowdAudience)
		},
		"the crowd comes first": func(w *crowdTrial) {
			w.crash(20 * time.Second)
			w.arrive(crowdAudience)
			w.run(19*time.Second+step, w.watch)
			w.ask(crowdAudience / 2)
		},
		"a small instance waits for it": func(w *crowdTrial) {
			w.ask(50)
			w.run(10 * time.Second)
			w.arrive(crowdAudience)
		},
		"it joins a small audience": func(w *crowdTrial) {
			w.ask(crowdAudience / 2)
			w.arrive(100)
			w.run(15*time.Second, w.watch)
			w.arrive(crowdAudience)
		},
		"the station restarts during the count": func(w *crowdTrial) {
			w.ask(crowdAudience / 2)
			w.arrive(crowdAudience)
			w.run(25*time.Second, w.watch)
			w.crash(time.Second)
		},
		"the station restarts during the wakeup": func(w *crowdTrial) {
			w.ask(crowdAudience / 2)
			w.arrive(crowdAudience)
			w.run(60*time.Second, w.watch)
			w.crash(5 * time.Second)
		},
		"the station restarts without its state": func(w *crowdTrial) {
			w.arrive(crowdAudience)
			w.run(90*time.Second, w.watch)
			w.crash(time.Second)
			w.run(time.Second+step, w.watch)
			w.ask(crowdAudience / 2)
		},
	} {
		for _, delay := range []time.Duration{0, 1500 * time.Millisecond} {
			t.Run(fmt.Sprint(name, ", ", delay, " on air"), func(t *testing.T) {
				w := newCrowdTrial(t, config{seed: 1, heartbeatRate: crowdRate, airDelay: delay})
				story(w)
				w.wantFull(85*time.Second + 2*delay)
			})
		}
	}
}

func TestTheBroadcastReturnsToPartOfTheAudience(t *testing.T) {
	for _, deaf := range []int{1, 5, 12, 20} {
		// It returns while the first wakeup is on air, while the deaf are being replaced, and later.
		for _, after := range []time.Duration{10 * time.Second, 60 * time.Second, 200 * time.Second} {
			t.Run(fmt.Sprint(deaf*5, "% after ", after), func(t *testing.T) {
				w := newCrowdTrial(t, config{seed: 2, heartbeatRate: crowdRate})
				w.arrive(crowdAudience)
				w.run(time.Minute, w.watch)
				w.setLoss(deaf, 1)
				w.ask(crowdAudience / 2)
				w.run(after, w.watch)
				w.setLoss(deaf, 0)
				w.wantFull(85 * time.Second)
			})
		}
	}
}

func TestACrowdInOneSecondKeepsToTheRate(t *testing.T) {
	const secondsToCount = 200 // as ten million boxes take at the default rate
	w := newCrowdTrial(t, config{seed: 3, heartbeatRate: float64(*crowdSize) / secondsToCount})
	w.arrive(*crowdSize)
	w.run((secondsToCount*11/10+5)*time.Second, w.watch)
	if totals := w.station.registry.Centre.Totals(); totals.Audience != *crowdSize || !totals.Settled || w.peakRate > 1.25*w.heartbeatRate {
		t.Errorf("the census has %+v, after up to %.0f heartbeats a second", totals, w.peakRate)
	}
	t.Logf("%d boxes sent at most %.2f times the rate in 2 s", *crowdSize, w.peakRate/w.heartbeatRate)
}

func TestALoneBoxIsCountedWithinTenSecondsAlsoInALargeAudience(t *testing.T) {
	w := newCrowdTrial(t, config{seed: 4, heartbeatRate: crowdRate})
	for _, audience := range []int{0, crowdAudience} {
		w.arrive(audience)
		w.run(time.Minute)
		for range 20 {
			lone := w.tuneIn(1)
			if w.run(8 * time.Second); w.station.registry.Centre.Own.Box(lone.ids[0]) == (box.Status{ID: lone.ids[0]}) {
				t.Fatalf("beside %d others it is not counted", audience)
			}
		}
	}
}
