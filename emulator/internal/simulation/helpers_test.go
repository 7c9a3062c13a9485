package simulation

import (
	"encoding/binary"
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // worlds are small and short-lived
	m.Run()
}

// trial is a world whose broken rules fail a test.
type trial struct {
	*world
	t     *testing.T
	image box.Image
}

func newTrial(t *testing.T, c config) *trial {
	w := newWorld(c)
	return &trial{w, t, w.newImage(100)}
}

// run lets time pass, and calls each watcher after every step.
func (w *trial) run(d time.Duration, watchers ...func()) {
	w.t.Helper()
	for end := w.Now().Add(d); w.Now().Before(end) && w.err == nil; {
		w.Run(w.tickEvery)
		for _, watch := range watchers {
			watch()
		}
	}
	w.must(w.err)
}

func (w *trial) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *trial) open(size int, edits ...func(*instances.Spec)) uuid.UUID {
	spec := instances.Spec{Image: w.image, Size: size}
	binary.BigEndian.PutUint64(spec.ID[:], w.rand.Uint64())
	for _, edit := range edits {
		edit(&spec)
	}
	w.check(w.station.publisher.Create(w.t.Context(), spec, w.blobsOf(spec.Image)))
	return spec.ID
}

func (w *trial) blobsOf(image box.Image) (blobs []box.Blob) {
	for _, digest := range image.Digests() {
		blobs = append(blobs, w.blobs[digest])
	}
	return blobs
}

func (w *trial) resize(id uuid.UUID, size int) {
	w.check(w.station.publisher.Resize(w.t.Context(), id, size))
}

func (w *trial) release(id uuid.UUID) { w.check(w.station.publisher.Release(w.t.Context(), id)) }

func (s *station) headcount(instance uuid.UUID) (count centre.Headcount, listed bool) {
	s.registry.Centre.Refresh()
	for _, count := range s.registry.Centre.Headcounts() {
		if count.Order.Instance == instance {
			return count, true
		}
	}
	return count, false
}

// sized checks the truth, and that the census agrees with it.
func (w *trial) sized(instance uuid.UUID, size int) error {
	count, _ := w.station.headcount(instance)
	if got := len(w.members(instance)); got != size || count.Busy != size || count.Loading+count.Leaving != 0 {
		return fmt.Errorf("%s has %d boxes, want %d; the census has %+v", instance, got, size, count)
	}
	return nil
}

func (w *trial) wantSize(instance uuid.UUID, size int) {
	w.t.Helper()
	w.must(w.sized(instance, size))
}

// atMost returns a watcher of an instance's true size.
func (w *trial) atMost(instance uuid.UUID, limit int) func() {
	return func() {
		if got := len(w.members(instance)); got > limit {
			w.failf("the instance reached %d boxes, want at most %d", got, limit)
		}
	}
}

// churn returns a watcher that switches a share of the audience off per minute, each box for a while.
func (w *trial) churn(perMinute float64, away time.Duration) func() {
	var owed float64
	return func() {
		for _, t := range w.tuners {
			for owed += perMinute * float64(len(t.ids)) * w.tickEvery.Minutes(); owed >= 1; owed-- {
				i := w.rand.IntN(len(t.ids))
				t.turn(i, false)
				w.After(w.upTo(2*away), func() { t.turn(i, true) })
			}
		}
	}
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }
