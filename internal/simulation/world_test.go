package simulation

import (
	"bytes"
	"crypto/ed25519"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/monitor"
	"github.com/oddci/oddci/internal/sizing"
	"github.com/oddci/oddci/internal/wire"
)

const (
	step           = 20 * time.Millisecond
	controlRepeats = 400 * time.Millisecond
)

var (
	stationKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	program    = box.NewBlob([]byte("a program"))
	image      = box.Image{Programs: map[box.Platform]box.Digest{box.WASI: program.Digest}}
	weak       = &box.Attributes{Arch: "arm", Numbers: map[string]float64{box.Memory: 256}}
	strong     = &box.Attributes{Arch: "arm64", Numbers: map[string]float64{box.Memory: 2048}}
)

// faults is what the direct channel does to messages.
type faults struct {
	lost, doubled float64
	delay         time.Duration // at most; delays also reorder
}

// world is one station and some tuners, with a broadcast and a direct channel between them.
type world struct {
	t      *testing.T
	rand   *rand.Rand
	now    time.Time
	faults faults
	later  map[time.Time][]func()

	rate    float64
	sizer   *sizing.Sizer // nil while the station is down
	control *wire.Control
	onAir   []byte
	tuners  []*tuner

	beats, resets int
}

type tuner struct {
	*monitor.Group
	size     int
	skew     time.Duration // how wrong its clock is
	loss     float64       // of control files
	nextRead time.Time
	nextTick time.Time
}

func newWorld(t *testing.T, seed uint64, heartbeatRate float64) *world {
	w := &world{t: t, rand: rand.New(rand.NewPCG(seed, 1)), now: time.Unix(1e9, 0), later: map[time.Time][]func(){}, rate: heartbeatRate}
	w.startStation(sizing.Config{})
	return w
}

func (w *world) startStation(config sizing.Config) {
	config.HeartbeatRate = w.rate
	config.Reset = func(id box.ID, reset wire.Reset) {
		w.resets++
		message := reset.Append(nil)
		w.send(func() {
			reset, err := wire.ParseReset(message)
			w.check(err)
			for _, tuner := range w.tuners {
				tuner.Reset(w.now.Add(tuner.skew), id, reset)
				tuner.nextTick = w.now
			}
		})
	}
	w.sizer = sizing.New(w.now, config)
}

// tuneIn adds boxes behind one tuner. One in four is strong.
func (w *world) tuneIn(boxes int) *tuner {
	added := &tuner{size: boxes, skew: time.Duration(w.rand.Int64N(1e17) - 5e16)}
	added.Group = monitor.NewGroup(w.now.Add(added.skew), boxes, monitor.Config{
		Trust: stationKey.Public().(ed25519.PublicKey),
		Rand:  w.rand,
		Beat:  w.beat,
		Moved: func(box.ID, box.State, box.State) { added.nextTick = w.now },
		Prepare: func(p box.Program) {
			w.after(step, func() { added.Prepared(w.now.Add(added.skew), p) })
		},
	})
	for i := range boxes {
		var id [16]byte
		binary.BigEndian.PutUint64(id[:], uint64(i))
		binary.BigEndian.PutUint64(id[8:], w.rand.Uint64())
		added.Add(box.EmulatedID(id), []*box.Attributes{strong, weak, weak, weak}[i%4], true)
	}
	w.tuners = append(w.tuners, added)
	return added
}

func (w *world) beat(id box.ID, message []byte) bool {
	w.beats++
	message = bytes.Clone(message)
	w.send(func() {
		if w.sizer != nil {
			w.check(w.sizer.Hear(id, message))
		}
	})
	return true
}

func (w *world) send(deliver func()) {
	if w.rand.Float64() < w.faults.lost {
		return
	}
	w.after(time.Duration(w.rand.Int64N(int64(w.faults.delay)+1)), deliver)
	if w.rand.Float64() < w.faults.doubled {
		w.send(deliver)
	}
}

func (w *world) after(d time.Duration, event func()) {
	at := w.now.Add(d.Truncate(step) + step)
	w.later[at] = append(w.later[at], event)
}

func (w *world) step() {
	w.now = w.now.Add(step)
	for _, event := range w.later[w.now] {
		event()
	}
	delete(w.later, w.now)
	if w.sizer != nil {
		if control := w.sizer.Tick(w.now); control != nil {
			w.control, w.onAir = control, control.Sign(stationKey)
		}
	}
	for _, tuner := range w.tuners {
		w.tune(tuner)
		for !w.now.Before(tuner.nextTick) {
			tuner.nextTick = w.now.Add(tuner.Tick(w.now.Add(tuner.skew)))
		}
	}
}

func (w *world) tune(tuner *tuner) {
	if w.sizer == nil || w.now.Before(tuner.nextRead) {
		return
	}
	tuner.nextRead = w.now.Add(controlRepeats)
	if w.rand.Float64() < tuner.loss {
		return
	}
	_, err := tuner.HearControl(w.now.Add(tuner.skew), w.onAir)
	w.check(err)
	for path := range tuner.Missing() {
		w.check(tuner.HearBlob(path, program.Bytes))
	}
	tuner.nextTick = w.now
}

// run lets time pass, and calls each watcher after every step.
func (w *world) run(d time.Duration, watchers ...func()) {
	for end := w.now.Add(d); w.now.Before(end); {
		w.step()
		for _, watch := range watchers {
			watch()
		}
	}
}

func (w *world) open(size int, edits ...func(*wire.Order)) uuid.UUID {
	order := wire.Order{Image: image}
	binary.BigEndian.PutUint64(order.Instance[:], w.rand.Uint64())
	for _, edit := range edits {
		edit(&order)
	}
	w.check(w.sizer.Open(order, size, time.Time{}))
	return order.Instance
}

// members returns the boxes that are truly in an instance.
func (w *world) members(instance uuid.UUID) []box.Status {
	var members []box.Status
	for _, tuner := range w.tuners {
		for i := range tuner.size {
			if status, _ := tuner.Box(i); status.Instance == instance {
				members = append(members, status)
			}
		}
	}
	return members
}

func (w *world) headcount(instance uuid.UUID) (sizing.Headcount, bool) {
	all := slices.Collect(w.sizer.Headcounts())
	i := slices.IndexFunc(all, func(h sizing.Headcount) bool { return h.Order.Instance == instance })
	if i < 0 {
		return sizing.Headcount{}, false
	}
	return all[i], true
}

// wantSize checks the truth, and that the census agrees with it.
func (w *world) wantSize(instance uuid.UUID, size int) {
	w.t.Helper()
	if got := len(w.members(instance)); got != size {
		w.t.Fatalf("the instance has %d boxes, want %d", got, size)
	}
	if count, _ := w.headcount(instance); count.Busy != size || count.Loading+count.Leaving != 0 {
		w.t.Fatalf("the census has %d busy, %d loading and %d leaving, want %d busy", count.Busy, count.Loading, count.Leaving, size)
	}
}

// atMost returns a watcher of an instance's true size.
func (w *world) atMost(instance uuid.UUID, limit int) func() {
	return func() {
		if got := len(w.members(instance)); got > limit {
			w.t.Fatalf("the instance reached %d boxes, want at most %d", got, limit)
		}
	}
}

// churn returns a watcher that switches a share of the audience off, and as many on, per minute.
func (w *world) churn(perMinute float64) func() {
	type place struct {
		tuner *tuner
		i     int
	}
	var off []place
	var owed float64
	return func() {
		for _, tuner := range w.tuners {
			for owed += perMinute * float64(tuner.size) * step.Minutes(); owed >= 1; owed-- {
				i := w.rand.IntN(tuner.size)
				tuner.Switch(w.now.Add(tuner.skew), i, false)
				off = append(off, place{tuner, i})
			}
		}
		for len(off) > w.tuners[0].size/20 {
			back := off[0]
			back.tuner.Switch(w.now.Add(back.tuner.skew), back.i, true)
			back.tuner.nextTick, off = w.now, off[1:]
		}
	}
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
