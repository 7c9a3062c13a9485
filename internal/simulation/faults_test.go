package simulation

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/internal/sizing"
)

var seeds = flag.Uint64("seeds", 200, "how many histories of faults to try")

// Whatever happened before, once the faults stop every instance comes to its size
// and every released one empties.
func TestSizesConvergeAfterFaults(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed, 1000)
			w.faults = faults{lost: w.rand.Float64() / 3, doubled: w.rand.Float64() / 3, delay: time.Duration(w.rand.Int64N(2e9))}
			for range 3 {
				w.tuneIn(40).loss = w.rand.Float64() * 0.8
			}
			sizes, released := w.misbehave()

			w.faults = faults{}
			for _, tuner := range w.tuners {
				tuner.loss = 0
			}
			w.run(20 * time.Second)
			for id, size := range sizes {
				w.wantSize(id, size)
			}
			for _, id := range released {
				w.wantSize(id, 0)
			}
			if len(w.control.Orders) != len(sizes) {
				t.Errorf("%d instances are on air, want %d", len(w.control.Orders), len(sizes))
			}
		})
	}
}

// misbehave opens, resizes and releases instances at random, under churn and crashes of the station.
func (w *world) misbehave() (sizes map[uuid.UUID]int, released []uuid.UUID) {
	sizes = map[uuid.UUID]int{}
	churn := w.churn(2)
	for range 12 {
		open := slices.SortedFunc(maps.Keys(sizes), func(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) })
		size := w.rand.IntN(36)
		switch choice := w.rand.IntN(8); {
		case len(open) == 0 || choice < 3 && len(open) < 3:
			sizes[w.open(size)] = size
		case choice == 3:
			w.check(w.sizer.Release(open[0]))
			delete(sizes, open[0])
			released = append(released, open[0])
		case choice == 4:
			w.crashStation(time.Duration(w.rand.Int64N(5e9)))
		default:
			id := open[w.rand.IntN(len(open))]
			w.check(w.sizer.Resize(id, size))
			sizes[id] = size
		}
		w.run(time.Duration(w.rand.Int64N(3e9))+step, churn)
	}
	return sizes, released
}

// crashStation loses the census, and restores what the controller stores.
func (w *world) crashStation(downtime time.Duration) {
	stored := slices.Collect(w.sizer.Headcounts())
	w.sizer = nil
	w.run(downtime)
	w.startStation(sizing.Config{Serial: w.control.Serial, Grace: 2 * time.Second})
	for _, instance := range stored {
		if !instance.Released {
			w.check(w.sizer.Open(instance.Order, instance.Size, instance.Expires))
		}
	}
}
