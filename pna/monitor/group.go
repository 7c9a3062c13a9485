package monitor

import (
	"bytes"
	"crypto/ed25519"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/tuner"
)

// Config connects a [Group] to the world. No callback may call the group back.
type Config struct {
	Trust  ed25519.PublicKey
	Latest wire.Position // that was heard before a reboot
	Boot   uint32
	Rand   *rand.Rand
	// Expected boxes need no slow start: the station knows their number, or they come one by one.
	Expected bool

	// Beat sends a heartbeat, and reports whether it could. The message is reused.
	Beat func(id box.ID, message []byte) bool
	// Prepare is given each program once it is whole and verified. Boxes turn busy
	// at the answering call of [Group.Prepared].
	Prepare func(box.Program)
	// Pieces, if set, lets the boxes take images in pieces. CacheFailed is then told, at most once
	// a second or a piece, while it has no room for a woken box's program or cannot store it.
	Pieces      PieceCache
	CacheFailed func(box.Program, error)
	// Moved is told when a box changes state.
	Moved func(id box.ID, from, to box.State)
}

// Group is the boxes behind one tuner: one real box, or many emulated ones. They
// share what the tuner delivers, and each decides for itself.
type Group struct {
	config Config
	epoch  time.Time
	now    time.Time

	monitors []monitor // by id
	due      []millis  // each one's next heartbeat, kept apart for a quick scan
	cursor   int       // where that scan goes on
	soonest  millis
	models   []model
	modelOf  map[*box.Attributes]uint32
	message  []byte
	resets   map[box.ID][]wire.Reset // the last direct one that a box obeyed, for each listed instance

	control   *wire.Control        // nil until one is verified
	closed    [box.ShardCount]bool // by that file
	verifier  tuner.Verifier
	controlAt time.Time
	blobs     map[box.Digest]box.Blob
	loads     map[loadKey]*load
	missing   map[string]box.Digest // nil after a change to the blobs or the loads
}

type model struct {
	attributes *box.Attributes
	encoded    []byte
}

// NewGroup returns a group with room for size boxes.
func NewGroup(now time.Time, size int, config Config) *Group {
	return &Group{
		config:   config,
		verifier: tuner.Verifier{Trust: config.Trust, Latest: config.Latest},
		epoch:    now,
		now:      now,
		monitors: make([]monitor, 0, size),
		due:      make([]millis, 0, size),
		modelOf:  map[*box.Attributes]uint32{},
		resets:   map[box.ID][]wire.Reset{},
		blobs:    map[box.Digest]box.Blob{},
		loads:    map[loadKey]*load{},
	}
}

// Add puts a box in the group before it is tuned in. Ids must come in rising order.
func (g *Group) Add(id box.ID, attributes *box.Attributes, on bool) {
	i, known := g.modelOf[attributes]
	if !known {
		i = uint32(len(g.models))
		g.modelOf[attributes] = i
		offered := g.withCache(attributes)
		g.models = append(g.models, model{offered, wire.AppendAttributes(nil, offered)})
	}
	m := monitor{id: id, boot: g.config.Boot, model: i}
	if on {
		m.censusState = waiting
	}
	g.monitors, g.due = append(g.monitors, m), append(g.due, 0)
}

// Reset takes a direct reset.
func (g *Group) Reset(now time.Time, id box.ID, reset wire.Reset) {
	g.now = now
	if i, ok := g.find(id); ok && g.monitors[i].obeys(reset) {
		g.resets[id] = append(slices.DeleteFunc(g.resets[id], func(earlier wire.Reset) bool { return earlier.Instance == reset.Instance }), reset)
		g.move(i, box.Idle)
		g.decide(i)
		g.schedule(i, g.after(0)) // the station has paced its resets already
	}
}

// Pause takes the i-th box out of service for its owner, or puts it back.
func (g *Group) Pause(now time.Time, i int, paused bool) {
	g.now = now
	if paused {
		g.move(i, box.Paused)
	} else if g.monitors[i].state == box.Paused {
		g.move(i, box.Idle)
		g.decide(i)
	}
}

// SignOff has the i-th box say at once that it is leaving, so that it is replaced without delay.
func (g *Group) SignOff(now time.Time, i int) {
	g.Pause(now, i, true)
	if g.monitors[i].sequence > 0 {
		g.beat(i, false)
	}
}

// Switch turns the i-th box off without a last heartbeat, or boots it.
func (g *Group) Switch(now time.Time, i int, on bool) {
	g.now = now
	g.move(i, box.Idle)
	m := &g.monitors[i]
	delete(g.resets, m.id)
	*m = monitor{id: m.id, boot: m.boot + 1, model: m.model}
	if on {
		g.scheduleFirstBeat(i)
	}
}

// Box returns the true status of the i-th box, and whether it is on.
func (g *Group) Box(i int) (status box.Status, on bool) {
	m := &g.monitors[i]
	return box.Status{ID: m.id, State: m.state, Instance: m.instance, Attributes: g.models[m.model].attributes}, m.censusState != off
}

// Program returns a busy box's status and what it runs.
func (g *Group) Program(id box.ID) (status box.Status, program box.Program, ok bool) {
	i, ok := g.find(id)
	if !ok || g.monitors[i].state != box.Busy {
		return status, program, false
	}
	status, _ = g.Box(i)
	return status, g.loadFor(g.control.Order(status.Instance), &g.monitors[i]).program, true
}

func (g *Group) find(id box.ID) (int, bool) {
	return slices.BinarySearchFunc(g.monitors, id, func(m monitor, id box.ID) int { return bytes.Compare(m.id[:], id[:]) })
}

// decide applies the control file to one box: first its reset, then the wakeups.
func (g *Group) decide(i int) {
	m := &g.monitors[i]
	if g.control == nil {
		return
	}
	closed := g.closed[m.id.Shard()]
	if m.state.Member() && (closed || m.dismissedBy(g.control)) {
		g.move(i, box.Idle)
	}
	if closed {
		return
	}
	if order := m.wakeup(g.control, g.models[m.model].attributes, g.resets); order != nil && m.censusState == counted {
		m.instance, m.generation = order.Instance, order.Generation
		g.move(i, box.Loading)
	} else if order != nil {
		g.loadFor(order, m) // the image need not wait
	}
	if m.state == box.Loading && g.loadFor(g.control.Order(m.instance), m).ready {
		g.move(i, box.Busy)
	}
	if m.state.Member() {
		g.prefetch(m)
	}
}

func (g *Group) decideAll() {
	for i := range g.monitors {
		g.decide(i)
	}
}

func (g *Group) move(i int, to box.State) {
	m := &g.monitors[i]
	from := m.state
	if from == to {
		return
	}
	m.state = to
	if !to.Member() {
		m.instance, m.generation = uuid.Nil, 0
	}
	g.report(i)
	g.config.Moved(m.id, from, to)
}
