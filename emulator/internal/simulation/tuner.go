package simulation

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/backend/backendtest/simnet"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/monitor"
	"github.com/oddci/oddci/pna/worker"
)

// One box in four is strong.
var models = func() []*box.Attributes {
	model := func(arch string, cpu, memory float64) *box.Attributes {
		return &box.Attributes{Arch: arch, Numbers: map[string]float64{box.CPU: cpu, box.Memory: memory, box.Bandwidth: 150, box.Cores: 1}}
	}
	weak := model("arm", 1000, 256)
	return []*box.Attributes{model("arm64", 1500, 2048), weak, weak, weak}
}()

// tuner drives the cores of the boxes behind one receiver, as an agent does.
type tuner struct {
	w       *world
	ids     []box.ID
	offset  time.Duration // of its clock
	drift   float64       // how much too fast that runs
	loss    float64       // of packets, or of whole files
	offline bool

	// These two outlive a reboot.
	serial uint64
	boot   uint32

	booted   time.Time
	control  *wire.Control // nil until it has tuned in
	nextTick time.Time
	boxes    *monitor.Group
	receiver *monitor.Tuner
	worker   *worker.Core
}

// link is a box's direct channel, and where the box is.
type link struct {
	tuner    *tuner
	index    int
	up, down simnet.Line
}

func (l *link) offline() bool {
	return l.tuner.offline || l.tuner.w.offlineShards.Has(l.tuner.ids[l.index].Shard())
}

// tuneIn adds boxes behind a tuner of their own.
func (w *world) tuneIn(boxes int) *tuner {
	t := &tuner{w: w}
	for i := range boxes {
		var random [16]byte
		binary.BigEndian.PutUint64(random[:], (uint64(i)*2+1)*(math.MaxInt64/uint64(boxes))) // spread over the shards
		binary.BigEndian.PutUint64(random[8:], w.rand.Uint64())
		id := box.EmulatedID(random)
		t.ids, w.links[id] = append(t.ids, id), &link{tuner: t, index: i}
	}
	t.reboot(0)
	w.tuners = append(w.tuners, t)
	return t
}

// reboot starts all its boxes afresh, on a clock that is wrong by up to two years.
func (t *tuner) reboot(drift float64) {
	w := t.w
	t.boot++
	t.booted, t.offset, t.drift, t.control = w.Now(), time.Duration(w.rand.Int64N(1e17)-5e16), drift, nil
	t.boxes = monitor.NewGroup(t.clock(), len(t.ids), monitor.Config{
		Trust: stationKey.Public().(ed25519.PublicKey), Latest: wire.Position{Serial: t.serial}, Boot: t.boot, Rand: w.rand, Expected: w.audience > 0,
		Beat: t.beat, Prepare: t.prepare, Moved: t.moved,
	})
	for i, id := range t.ids {
		t.boxes.Add(id, models[i%len(models)], true)
	}
	t.receiver = monitor.NewTuner(t.boxes, t.heard, zerolog.Nop())
	t.worker, t.nextTick = worker.NewCore(math.MaxInt, t.answer), time.Time{}
}

// turn switches one box off without a word, or on.
func (t *tuner) turn(i int, on bool) {
	t.boot++
	t.boxes.Switch(t.clock(), i, on)
	t.nextTick = time.Time{}
}

func (t *tuner) clock() time.Time {
	now := t.w.Now()
	return now.Add(t.offset + time.Duration(t.drift*float64(now.Sub(t.booted))))
}

func (t *tuner) tick() {
	now := t.clock()
	for !now.Before(t.nextTick) {
		t.nextTick = now.Add(t.boxes.Tick(now))
		t.receiver.UpdateWantedFiles()
	}
	t.worker.Advance(now)
}

func (t *tuner) heard(control *wire.Control) {
	t.serial, t.control, t.nextTick = control.Serial, control, time.Time{}
}

// waiting reports whether the broadcast has anything new for the tuner.
func (t *tuner) waiting() bool {
	return t.control == nil || t.serial != t.w.aired.Serial || t.receiver.Loading()
}

func (t *tuner) receives() bool { return t.loss == 0 || t.w.rand.Float64() >= t.loss }

func (t *tuner) prepare(program box.Program) {
	boxes := t.boxes
	t.w.After(0, func() {
		if t.boxes == boxes {
			boxes.Prepared(t.clock(), program)
		}
	})
}

func (t *tuner) moved(id box.ID, from, to box.State) {
	if to.Member() && !from.Member() {
		t.w.inInstances++
	} else if from.Member() && !to.Member() {
		t.w.inInstances--
	}
	t.nextTick = time.Time{}
	if from == box.Busy {
		t.worker.Drop(t.clock(), id)
	}
}

// cellOf returns the other cell that a box is connected to, as the control file has told it.
func (t *tuner) cellOf(id box.ID) *cell {
	if t.control == nil || len(t.control.Cells) == 0 {
		return nil
	}
	listed, closed := t.control.CellOf(id.Shard())
	if closed {
		return nowhere
	}
	for _, c := range t.w.cells {
		if slices.Equal(c.addresses, listed.Addresses) {
			return c
		}
	}
	return nil
}

func (t *tuner) beat(id box.ID, message []byte) bool {
	w, c := t.w, t.cellOf(id)
	l := w.links[id]
	if l.offline() || c == nil && w.station == nil || c != nil && c.census == nil {
		return false
	}
	w.beats++
	message = bytes.Clone(message)
	w.carry(l, &l.up, wire.Beats, message, func() {
		if c != nil {
			c.whenRunning(func() { w.check(c.census.Hear(id, message)) })
		} else if w.station != nil {
			w.check(w.station.registry.Centre.Own.Hear(id, message))
		}
	})
	return true
}

func (t *tuner) reset(id box.ID, message []byte) {
	reset, err := wire.ParseReset(message)
	t.w.check(err)
	t.boxes.Reset(t.clock(), id, reset)
}
