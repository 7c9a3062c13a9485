package simulation

import (
	"errors"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

// slowStart is how long the last of a small audience takes to report.
const slowStart = 7 * time.Second

// settledWorld has counted an audience behind four tuners.
func settledWorld(t *testing.T, audience int) *trial {
	w := newTrial(t, config{seed: 1, bitrate: 1e6, heartbeatRate: 1e5})
	for range 4 {
		w.tuneIn(audience / 4)
		w.run(100 * time.Millisecond)
	}
	w.run(slowStart + time.Second)
	return w
}

func needsMemory(spec *instances.Spec) {
	spec.Require = box.Requirements{{Name: box.Memory, Operator: box.AtLeast, Number: 1024}}
}

func TestOneWakeupGivesTheExactSize(t *testing.T) {
	for _, size := range []int{1, 1000, 3999, 4000} {
		w := settledWorld(t, 4000)
		id := w.open(size)
		w.run(3*time.Second, w.atMost(id, size))
		w.wantSize(id, size)
		if order := w.aired.Order(id); order.Join != (wire.Rank{}) || order.Generation != 3 || w.resets != 0 {
			t.Errorf("size %d: %+v after %d direct resets, want one wakeup that has closed", size, order, w.resets)
		}
	}
}

func TestGrowShrinkAndRelease(t *testing.T) {
	w := settledWorld(t, 8000)
	id := w.open(1000)
	for _, stage := range []struct{ size, resets int }{{1000, 0}, {6000, 0}, {2000, 0}, {1990, 10}, {7000, 10}, {0, 10}, {5, 10}} {
		before := len(w.members(id))
		w.resize(id, stage.size)
		w.run(3*time.Second, w.atMost(id, max(before, stage.size)))
		w.wantSize(id, stage.size)
		if w.resets != stage.resets {
			t.Fatalf("%d direct resets by size %d, want %d", w.resets, stage.size, stage.resets)
		}
	}
	w.release(id)
	w.run(2 * time.Second)
	if _, listed := w.station.headcount(id); listed || len(w.members(id)) > 0 || len(w.aired.Orders) > 0 {
		t.Error("the released instance lives on")
	}
	if err := w.station.publisher.Resize(t.Context(), id, 1); !errors.Is(err, centre.ErrNoInstance) {
		t.Errorf("resizing it gives %v", err)
	}
}

func TestInstanceAskedForBeforeAnyBoxReports(t *testing.T) {
	for _, emptyFor := range []time.Duration{0, 700 * time.Millisecond, 5 * time.Second} {
		for _, size := range []int{20, 4000} {
			w := newTrial(t, config{seed: 2, bitrate: 1e6, heartbeatRate: 5000})
			id := w.open(size)
			w.run(emptyFor)
			for range 4 {
				w.tuneIn(2000)
				w.run(300*time.Millisecond, w.atMost(id, size*102/100))
			}
			w.run(10*time.Second, w.atMost(id, size*102/100))
			w.wantSize(id, size)
		}
	}
}

func TestShortInstanceTakesBoxesAsTheyCome(t *testing.T) {
	w := newTrial(t, config{seed: 3, bitrate: 1e6, heartbeatRate: 1000})
	id := w.open(5)
	for boxes := 1; boxes <= 7; boxes++ {
		w.tuneIn(1)
		w.run(slowStart+2*time.Second, w.atMost(id, 5))
		w.wantSize(id, min(boxes, 5))
	}
}

func TestInstancesShareNoBox(t *testing.T) {
	w := settledWorld(t, 4000)
	first, second, third := w.open(1500), w.open(2000), w.open(1200)
	w.run(3*time.Second, w.atMost(first, 1500), w.atMost(second, 2000))
	w.wantSize(first, 1500)
	w.wantSize(second, 2000)
	w.wantSize(third, 500)

	// The third has a wakeup for everyone on air when 2,000 boxes come free.
	w.release(second)
	w.run(3*time.Second, w.atMost(third, 1200))
	w.wantSize(third, 1200)
}

func TestOlderInstanceGrowsWithoutTheBoxesOfAYoungerOne(t *testing.T) {
	w := settledWorld(t, 400)
	older := w.open(10)
	w.run(time.Second)
	younger := w.open(200)
	w.resize(older, 100)
	w.run(2*time.Second, w.atMost(older, 100), w.atMost(younger, 200))
	w.wantSize(older, 100)
	w.wantSize(younger, 200)
}

func TestBoxThatJoinedOnAnEarlierWakeupCountsOnce(t *testing.T) {
	w := settledWorld(t, 4)
	earlier := w.aired.Serial
	id := w.open(4)
	late := wire.Heartbeat{Boot: 1, Sequence: 100, Serial: earlier, State: box.Busy, Instance: id, Attributes: wire.AppendAttributes(nil, models[0])}
	w.must(w.station.registry.Centre.Own.Hear(w.tuners[0].ids[0], late.Append(nil)))
	if count, _ := w.station.headcount(id); count.Busy != 1 || count.Selected != 3 {
		t.Errorf("%d boxes are busy and %d selected, want 1 and 3", count.Busy, count.Selected)
	}
}

func TestRequirementsAndScale(t *testing.T) {
	w := settledWorld(t, 4000)
	modest := w.open(3100, func(spec *instances.Spec) { spec.Scale = box.Scale{box.Memory: 256} })
	demanding := w.open(1000, needsMemory)
	w.run(3 * time.Second)
	w.wantSize(modest, 3100)
	w.wantSize(demanding, 900) // all the strong boxes but the hundred that the weak ones could not spare
	if got := testenv.Must(w.station.registry.Instance(demanding)).Suitable; got != 1000 {
		t.Errorf("%d boxes suit it, want 1000", got)
	}
}

func TestChurnKeepsTheSizeWithinTwoPercent(t *testing.T) {
	w := newTrial(t, config{seed: 4, bitrate: 1e6, heartbeatRate: 5000}) // the audience is twice the rate, so boxes beat every 2.5 s
	w.tuneIn(5000)
	w.tuneIn(5000)
	id := w.open(5000)
	churn := w.churn(0.1, 30*time.Second)
	w.run(12*time.Second, churn)
	for range 60 {
		w.run(time.Second, churn)
		if got := len(w.members(id)); got < 4900 || got > 5100 {
			t.Fatalf("the true size is %d", got)
		}
	}
}

func TestHeartbeatsKeepToTheRate(t *testing.T) {
	const rate = 1000
	w := newTrial(t, config{seed: 5, bitrate: 1e6, heartbeatRate: rate, audience: 8000})
	w.tuneIn(8000)
	id := w.open(1000)
	for range 30 {
		before := w.beats
		w.run(2 * time.Second)
		if got := (w.beats - before) / 2; got > rate*11/10 {
			t.Fatalf("%d heartbeats a second", got)
		}
	}
	w.wantSize(id, 1000)
}

func TestDeafBoxesAreResetDirectlyAndNotCountedOn(t *testing.T) {
	w := settledWorld(t, 400)
	first := w.open(400)
	w.run(3 * time.Second)
	w.tuners[0].loss = 1
	w.release(first)
	second := w.open(250)
	w.run(10 * time.Second)
	w.wantSize(first, 0)
	w.wantSize(second, 250)
}

func TestBlackoutWakesNoMoreThanWereAskedFor(t *testing.T) {
	w := settledWorld(t, 2000)
	setLoss := func(loss float64) {
		for _, tuner := range w.tuners {
			tuner.loss = loss
		}
	}
	setLoss(1)
	id := w.open(300)
	w.run(15 * time.Second)
	setLoss(0)
	w.run(6*time.Second, w.atMost(id, 300))
	w.wantSize(id, 300)
}

func TestEvictedBoxIsReplacedAndNeverReturns(t *testing.T) {
	w := settledWorld(t, 8)
	id := w.open(7)
	w.run(2 * time.Second)
	evicted := w.members(id)[0].ID
	w.must(w.station.publisher.Evict(id, evicted))
	w.resize(id, 8)
	w.run(3 * time.Second)
	w.wantSize(id, 7)
	if status := w.station.registry.Centre.Own.Box(evicted); status.State != box.Idle {
		t.Errorf("the evicted box is %v", status.State)
	}
}

func TestBoxEvictedTwiceReturnsToNeither(t *testing.T) {
	w := settledWorld(t, 4)
	for range 2 {
		w.must(w.station.publisher.Evict(w.open(5), w.tuners[0].ids[0]))
	}
	third := w.open(1)
	w.run(5 * time.Second)
	if w.wantSize(third, 1); w.resets > 4 {
		t.Errorf("it took %d direct resets", w.resets)
	}
}

func TestPausedBoxIsReplaced(t *testing.T) {
	w := newTrial(t, config{seed: 6, bitrate: 1e6, heartbeatRate: 1000})
	first := w.tuneIn(1)
	id := w.open(1)
	w.run(slowStart + 2*time.Second)
	w.tuneIn(1)
	first.boxes.Pause(first.clock(), 0, true)
	w.run(slowStart + 2*time.Second)
	w.wantSize(id, 1)
	if got := w.station.registry.Centre.Totals().ByState; got != [...]int{box.Busy: 1, box.Paused: 1} {
		t.Errorf("states are %v", got)
	}
}

func TestLifetimeEndsAnInstanceWithOrWithoutTheStation(t *testing.T) {
	for _, stationDies := range []bool{false, true} {
		w := settledWorld(t, 40)
		id := w.open(10, func(spec *instances.Spec) { spec.Expires = w.Now().Add(10 * time.Second) })
		w.run(9 * time.Second)
		w.wantSize(id, 10)
		if stationDies {
			w.crash(time.Hour)
		}
		w.run(3 * time.Second)
		if left := len(w.members(id)); left > 0 {
			t.Errorf("station dies %v: %d boxes outlive the instance", stationDies, left)
		}
	}
}

func TestOutageCausesNoReset(t *testing.T) {
	w := settledWorld(t, 400)
	id := w.open(200)
	w.run(2 * time.Second)
	generation := w.aired.Order(id).Generation
	w.network.Loss = 1
	w.run(6 * time.Second)
	w.network.Loss = 0
	w.run(3 * time.Second)
	w.wantSize(id, 200)
	if got := w.aired.Order(id).Generation; got != generation || w.resets > 0 {
		t.Errorf("generation went from %d to %d, with %d direct resets", generation, got, w.resets)
	}
}

func TestObserverSeesAConsistentStory(t *testing.T) {
	w := newTrial(t, config{seed: 7, bitrate: 1e6, heartbeatRate: 1000})
	told := map[box.ID]box.Status{}
	w.station.registry.Centre.Own.Observe(func(change box.Change) {
		if last := told[change.Before.ID]; last.Present() != change.Before.Present() || last.Present() && last != change.Before {
			t.Fatalf("a change starts from %+v, but the last one ended at %+v", change.Before, last)
		}
		told[change.After.ID] = change.After
	})
	w.tuneIn(200)
	w.open(120)
	w.run(30*time.Second, w.churn(1, 3*time.Second))
	for status := range w.station.registry.Centre.Own.Boxes() {
		if told[status.ID] != status {
			t.Fatalf("the observer has %+v, the census %+v", told[status.ID], status)
		}
	}
}
