package simulation

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
)

var cellSeeds = flag.Uint64("cell-seeds", 100, "how many histories of faults to try with cells")

func shards(first, end int) box.Shards { return box.Shards{First: first, End: end} }

// layouts have the shards of the centre's own cell, and then of the others.
var layouts = [][]box.Shards{
	{{}, shards(0, 128), shards(128, 256)},
	{{}, shards(0, 64), shards(64, 160), shards(160, 256)},
	{box.AllShards, shards(100, 256)},
	{shards(0, 64), shards(64, 256), shards(128, 192)},
}

func TestCellsSurviveFaults(t *testing.T) {
	const perTest = 50 // a hundred thousand waiting tests would take gigabytes
	for first := uint64(0); first < *cellSeeds; first += perTest {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			for seed := first; seed < min(first+perTest, *cellSeeds); seed++ {
				t.Run(fmt.Sprint(seed), func(t *testing.T) { newHistory(t, seed, true).live() })
			}
		})
	}
}

// In these a cell outlives its centre, and follows a late directive or holds a selection from it.
func TestCellsOutliveACentreWithAnotherClock(t *testing.T) {
	t.Parallel()
	for _, seed := range []uint64{3511, 8778, 59647, 84032} {
		newHistory(t, seed, true).live()
	}
}

// cellFaults end by themselves.
var cellFaults = map[string]func(c *cell, lasts time.Duration){
	"killed": func(c *cell, lasts time.Duration) {
		c.census = nil
		c.w.After(lasts, c.start)
	},
	"frozen":  func(c *cell, lasts time.Duration) { meanwhile(c.w, &c.frozen, true, lasts) },
	"cut off": func(c *cell, lasts time.Duration) { meanwhile(c.w, &c.cut, true, lasts) },
	"cut off with its boxes": func(c *cell, lasts time.Duration) {
		meanwhile(c.w, &c.cut, true, lasts)
		if c.w.offlineShards.Len() == 0 {
			meanwhile(c.w, &c.w.offlineShards, c.shards, lasts)
		}
	},
}

// disturbCell starts a fault that may outlast a cell's lease, or does what an operator does.
func (h *history) disturbCell() {
	c, lasts := h.cells[h.rand.IntN(len(h.cells))], h.upTo(2*centre.Lease)
	switch choice := h.rand.IntN(7); {
	case choice < 4 && c.census != nil && !c.frozen && !c.cut:
		cellFaults[slices.Sorted(maps.Keys(cellFaults))[choice]](c, lasts)
		if end := h.Now().Add(lasts); end.After(h.cellFaultsEnd) {
			h.cellFaultsEnd = end
		}
	case choice == 4 && len(h.cells) < 4:
		first := h.rand.IntN(200)
		if added := shards(first, first+1+h.rand.IntN(55)); h.findCell(added) == nil {
			h.addCell(added)
		}
	case choice > 4 && h.station != nil:
		_ = h.drain(c, choice == 5) // the store may be down, or the cell not known yet
	}
}

func (w *trial) drain(c *cell, drained bool) error {
	return w.station.publisher.Change(w.t.Context(), func(all *centre.Centre) error { return all.Drain(c.shards, drained) })
}

func (h *history) resumeCells() {
	for h.station == nil {
		h.run(step)
	}
	for _, c := range h.cells {
		_ = h.drain(c, false) // one that is not known yet is not drained
	}
}

// cellWorld has four cells of 1,000 boxes, which are counted.
func cellWorld(t *testing.T, own box.Shards) *trial {
	w := newTrial(t, config{seed: 1, heartbeatRate: 1000, shards: &own, encodeLinks: true, roundTrip: 40 * time.Millisecond})
	for first := 0; first < box.ShardCount; first += 64 {
		w.addCell(shards(first, first+64))
	}
	for range 4 {
		w.tuneIn(1000)
	}
	w.run(15 * time.Second)
	return w
}

func (w *trial) wantHealths(want ...centre.Health) {
	w.t.Helper()
	var got []centre.Health
	for _, cell := range w.station.registry.Centre.Cells()[1:] {
		got = append(got, cell.Health)
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the cells are %v, want %v", got, want)
	}
}

func TestSizesAreExactOverCells(t *testing.T) {
	t.Parallel()
	w := cellWorld(t, box.Shards{})
	demanding := w.open(333, needsMemory)
	weakest := w.open(2100, func(spec *instances.Spec) { spec.Scale = box.Scale{box.Memory: 256} })
	plain := w.open(777)
	w.run(8*time.Second, w.atMost(demanding, 333), w.atMost(weakest, 2100), w.atMost(plain, 777))
	for id, size := range map[uuid.UUID]int{demanding: 333, weakest: 2100, plain: 777} {
		w.wantSize(id, size)
	}
	for _, member := range w.members(weakest) {
		if member.Attributes != models[1] {
			t.Fatalf("a strong box was woken, although weak ones were idle: %+v", member.Attributes)
		}
	}

	// The boxes that a reset frees must not overfill an instance that is short.
	w.resize(plain, 2000)
	w.run(8 * time.Second)
	w.resize(weakest, 500)
	w.resize(demanding, 300)
	w.run(10*time.Second, w.atMost(plain, 2000))
	for id, size := range map[uuid.UUID]int{demanding: 300, weakest: 500, plain: 2000} {
		w.wantSize(id, size)
	}
}

func TestALostCellIsReplacedAndReturnsWithoutOvershoot(t *testing.T) {
	const size = 2000
	for name, fault := range cellFaults {
		for _, own := range []box.Shards{{}, box.AllShards} {
			t.Run(fmt.Sprint(name, ", the centre takes ", own), func(t *testing.T) {
				t.Parallel()
				w := cellWorld(t, own)
				id := w.open(size)
				w.run(5 * time.Second)
				// Boxes leave a closed shard when they hear of it, which is before any that replace them join.
				within := w.atMost(id, size*102/100)
				fault(w.cells[1], 35*time.Second)
				w.run(5*time.Second, within)
				w.wantHealths(centre.Up, centre.Silent, centre.Up, centre.Up)
				w.run(29*time.Second, within)
				w.wantHealths(centre.Up, centre.Lost, centre.Up, centre.Up)
				w.wantSize(id, size)
				w.run(25*time.Second, within)
				w.wantHealths(centre.Up, centre.Up, centre.Up, centre.Up)
				w.wantSize(id, size)
				if audience := w.station.registry.Centre.Totals().Audience; audience != 4000 {
					t.Errorf("the audience is %d", audience)
				}
			})
		}
	}
}

func TestMembersStayThroughShortFaultsAndMoves(t *testing.T) {
	t.Parallel()
	w := cellWorld(t, box.AllShards)
	id := w.open(2000)
	w.run(5 * time.Second)
	before := w.members(id)
	events := map[string]func(){
		"the centre restarts": func() { w.crash(3 * time.Second) },
		"a cell is added":     func() { w.addCell(shards(10, 40)) },
		"a cell is drained":   func() { w.must(w.drain(w.cells[2], true)) },
	}
	for name, fault := range cellFaults {
		events["a cell is "+name] = func() { fault(w.cells[3], centre.Lease/2) }
	}
	events["a cell is drained while nothing can be stored"] = func() {
		meanwhile(w.world, &w.store.down, true, 15*time.Second)
		_ = w.drain(w.cells[1], true) // it goes on air once the store is back
		w.run(15*time.Second, w.atMost(id, 2000))
	}
	for _, name := range slices.Sorted(maps.Keys(events)) {
		events[name]()
		w.run(20*time.Second, w.atMost(id, 2000))
		if w.wantSize(id, 2000); !slices.Equal(w.members(id), before) {
			t.Fatalf("the members have changed after %s", name)
		}
	}
}

func TestNoCellIsLostWhileAllAreSilent(t *testing.T) {
	t.Parallel()
	w := cellWorld(t, box.AllShards)
	id := w.open(2000)
	w.run(5 * time.Second)
	before := w.members(id)
	for _, c := range w.cells {
		cellFaults["cut off"](c, time.Minute)
	}
	w.run(70 * time.Second)
	if w.wantSize(id, 2000); !slices.Equal(w.members(id), before) {
		t.Error("the members have changed")
	}
}
