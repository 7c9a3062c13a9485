package backendtest

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/worker"
)

// Box is a simulated box.
type Box struct {
	ID        box.ID
	Index     int            // in the order in which boxes were added
	RoundTrip time.Duration  // of its direct channel; it starts as the Config's
	Lender    backend.Lender // it starts as the operator
	NoRoom    bool           // set it, and the box goes out of service when it is woken, since the image does not fit
	Mute      bool           // set it, and the box's messages are lost both ways while it stays a member

	s          *Simulation
	attributes *box.Attributes
	off        bool
	instance   *instance
	busy       bool
	wakeups    int
}

// AddBoxes adds boxes that are switched on. Nil attributes mean one core.
func (s *Simulation) AddBoxes(count int, attributes *box.Attributes) []*Box {
	if attributes == nil {
		attributes = &box.Attributes{Arch: "arm64", Numbers: map[string]float64{box.CPU: 1000, box.Memory: 512, box.Bandwidth: 1000, box.Cores: 1}}
	}
	for range count {
		var random [16]byte
		binary.BigEndian.PutUint64(random[:], s.random.Uint64())
		b := &Box{ID: box.EmulatedID(random), Index: len(s.boxes), RoundTrip: s.config.RoundTrip, s: s, attributes: attributes}
		s.boxes, s.byID[b.ID] = append(s.boxes, b), b
	}
	s.rebalance()
	return slices.Clone(s.boxes[len(s.boxes)-count:])
}

// Attributes returns what the box offers.
func (b *Box) Attributes() *box.Attributes { return b.attributes }

// SetAttributes changes what the box offers.
func (b *Box) SetAttributes(attributes *box.Attributes) {
	b.attributes = attributes
	if b.busy {
		b.report(attributes)
	}
}

// Switch turns the box on or off. The station knows at once.
func (b *Box) Switch(on bool) {
	b.off = !on
	if b.off {
		b.reset()
	}
	b.s.rebalance()
}

// CutOff takes the box's direct channel away for a while. The station counts it as
// gone and then as back, and the box works on meanwhile.
func (b *Box) CutOff(d time.Duration) {
	b.Mute = true
	if b.busy {
		b.report(nil)
	}
	b.s.After(d, func() {
		b.Mute = false
		if b.busy {
			b.report(b.attributes)
		}
	})
}

// Instance returns the instance that the box is in, or the nil id.
func (b *Box) Instance() uuid.UUID {
	if b.instance == nil {
		return uuid.Nil
	}
	return b.instance.spec.ID
}

func (b *Box) wake(in *instance) {
	b.instance = in
	b.wakeups++
	in.size++
	wakeup := b.wakeups
	b.s.After(b.s.config.Wakeup, func() {
		switch {
		case b.instance == nil || b.wakeups != wakeup:
		case b.NoRoom:
			b.s.sendToStation(b.ID, wire.Health{Instance: in.spec.ID, Fault: "no room"}.Append(nil))
			b.Switch(false)
		default:
			b.busy = true
			b.report(b.attributes)
		}
	})
}

func (b *Box) reset() {
	if b.busy {
		b.report(nil)
		b.s.worker.Drop(b.s.now, b.ID)
	}
	if b.instance != nil {
		b.instance.size--
	}
	b.instance, b.busy = nil, false
}

func (b *Box) report(attributes *box.Attributes) {
	b.instance.report(box.InstanceEvent{Members: []backend.MemberChange{{Box: b.ID, Attributes: attributes}}})
}

func (b *Box) receive(data []byte) {
	var assigned *worker.Assignment
	if b.busy {
		spec := b.instance.spec
		platform, _ := spec.Image.PlatformFor(b.attributes)
		program := box.Program{Platform: platform, Code: box.Blob{Digest: spec.Image.Programs[platform]}}
		assigned = &worker.Assignment{Instance: spec.ID, Program: program, Cores: int(b.attributes.Numbers[box.Cores])}
	}
	if !b.off {
		b.s.worker.Receive(b.s.now, b.ID, must(wire.ParseTaskMessage(data)), assigned)
	}
}

func (s *Simulation) sendToStation(id box.ID, message []byte) {
	s.carry(s.byID[id], func() { s.Receive(id, message) })
}

func (s *Simulation) sendToBox(id box.ID, message []byte) {
	b := s.byID[id]
	s.carry(b, func() { b.receive(message) })
}

// carry is the direct channel, in either direction.
func (s *Simulation) carry(b *Box, deliver func()) {
	if !b.Mute {
		s.network.Carry(b.RoundTrip/2, deliver)
	}
}

func (s *Simulation) lenderOf(id box.ID) backend.Lender {
	if b := s.byID[id]; b != nil {
		return b.Lender
	}
	return backend.Lender{}
}
