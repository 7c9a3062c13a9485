// Package simulation runs the real state machines of a station and its boxes against
// each other, on real bytes, in virtual time. The same seed gives the same run.
// docs/model.md says what is real in it.
package simulation

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/backendtest/simnet"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/worker"
)

const step = census.TickEvery

var stationKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

type config struct {
	seed          uint64
	bitrate       int64 // of the carousel; 0 hands files over whole
	parity        float64
	heartbeatRate float64
	tickEvery     time.Duration // of all drivers, where step would take too long; not with a bitrate
	encodeLinks   bool          // messages between centre and cells go through JSON
	shards        *box.Shards   // of the centre's own cell; nil is all
	audience      int           // that the station expects; any others come by slow start
	directRate    int64         // of each box, each way; 0 is unlimited
	roundTrip     time.Duration
	airDelay      time.Duration // from the station to the tuners, for files that are handed over whole

	plugins map[string]backend.Factory

	// task stands for the sandbox.
	task func(*worker.Run) (output []byte, takes time.Duration)
}

// world is a station and some tuners, with a broadcast and a direct channel between
// them. Time, jobs, the scheduler and its journal are the embedded simulation's.
type world struct {
	*backendtest.Simulation
	config
	rand    *rand.Rand
	network simnet.Network
	err     error // the first rule that was broken

	blobs   map[box.Digest]box.Blob // as the user has them
	store   store
	station *station // nil while it is down
	cells   []*cell
	tuners  []*tuner
	links   map[box.ID]*link

	aired           wire.Control // last
	committedSerial uint64
	offlineShards   box.Shards // whose boxes reach no cell
	disconnected    bool       // the station knows that its direct channel is down

	clockError    time.Duration // that the controller has from its next start on
	beats, resets int
	inInstances   int // boxes that have joined and not left, but for reboots
}

func newWorld(c config) *world {
	w := &world{
		Simulation: backendtest.New(backendtest.Config{Seed: c.seed, Plugins: c.plugins}), config: c, rand: rand.New(rand.NewPCG(c.seed, 1)),
		blobs: map[box.Digest]box.Blob{}, links: map[box.ID]*link{},
		store: store{state: []byte("{}"), images: map[box.Digest]box.Blob{}},
	}
	w.network = simnet.Network{After: w.After, Rand: w.rand}
	w.UseAudience(backendtest.Audience{Connect: w.startController, Send: w.sendToBox, Delay: poolDelay})
	w.tickEvery = cmp.Or(c.tickEvery, step)
	w.every(w.tickEvery, w.step)
	return w
}

func (w *world) step() {
	if w.station != nil {
		w.check(w.station.broadcast.transmit(w.station))
		for _, t := range w.tuners { // those with nothing to wait for still hear the control file repeat
			if !t.waiting() && w.station.broadcast.Signed() != nil && w.hasTurn() && t.receives() {
				t.receiver.HearControl(t.clock(), w.station.broadcast.Signed())
			}
		}
		w.station.tick()
	}
	for _, c := range w.cells {
		c.tick()
	}
	for _, t := range w.tuners {
		t.tick()
	}
}

func (w *world) every(d time.Duration, f func()) {
	var again func()
	again = func() {
		f()
		w.After(d, again)
	}
	w.After(d, again)
}

// crash takes the station down, to come back with what it has committed.
func (w *world) crash(downtime time.Duration) {
	w.Kill()
	w.station = nil
	w.After(downtime, w.Restart)
}

func (w *world) sendToBox(id box.ID, message []byte) {
	l := w.links[id]
	send := func() { w.carry(l, &l.down, wire.Leases, message, func() { l.tuner.lease(id, message) }) }
	if c := w.findCell(w.station.routes[id.Shard()].Cell); c != nil {
		c.down(func() {
			if l.tuner.cellOf(id) == c {
				send()
			}
		})
	} else if l.tuner.cellOf(id) == nil {
		send()
	}
}

func (w *world) sendReset(id box.ID, reset wire.Reset) {
	w.resets++
	l, message := w.links[id], reset.Append(nil)
	w.carry(l, &l.down, wire.Resets, message, func() { l.tuner.reset(id, message) })
}

// carry sends a message over one direction of a box's direct channel.
func (w *world) carry(l *link, line *simnet.Line, topic wire.Topic, message []byte, deliver func()) {
	if l.offline() || w.disconnected {
		return
	}
	delay := w.roundTrip / 2
	if w.directRate > 0 {
		delay += line.Send(w.Now(), topic.Framed(len(message)), w.directRate)
	}
	w.network.Carry(delay, deliver)
}

// noise stores a blob that no compression shortens.
func (w *world) noise(size int) box.Digest {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(w.rand.Uint32())
	}
	digest := w.Put(content)
	w.blobs[digest] = box.Blob{Digest: digest, Bytes: content}
	return digest
}

func (w *world) newImage(size int) box.Image {
	return box.Image{Programs: map[box.Platform]box.Digest{box.WASI: w.noise(size)}}
}

// members returns the boxes that are truly in an instance.
func (w *world) members(instance uuid.UUID) (members []box.Status) {
	for _, t := range w.tuners {
		for i := range t.ids {
			if status, _ := t.boxes.Box(i); status.Instance == instance {
				members = append(members, status)
			}
		}
	}
	return members
}

func (w *world) check(err error) {
	if err != nil {
		w.err = cmp.Or(w.err, fmt.Errorf("at %s: %w", w.Now().Format("15:04:05.000"), err))
	}
}

func (w *world) failf(format string, args ...any) { w.check(fmt.Errorf(format, args...)) }
