package backendtest

import (
	"cmp"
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
	Index     int           // in the order in which boxes were added
	RoundTrip time.Duration // of its direct channel; it starts as the Config's
	NoRoom    bool          // set it, and the box goes out of service when it is woken, since the image does not fit
	Mute      bool          // set it, and the box's messages are lost both ways while it stays a member

	s          *Simulation
	attributes *box.Attributes
	off        bool
	instance   *instance
	busy       bool
	wakeups    int
}

type instance struct {
	spec    backend.InstanceSpec
	size    int // the boxes that it has
	evicted map[box.ID]bool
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
	s.recompose()
	return slices.Clone(s.boxes[len(s.boxes)-count:])
}

// Attributes returns what the box offers.
func (b *Box) Attributes() *box.Attributes { return b.attributes }

// SetAttributes changes what the box offers.
func (b *Box) SetAttributes(attributes *box.Attributes) {
	if b.attributes = attributes; b.busy {
		b.report(attributes)
	}
}

// Switch turns the box on or off. The station knows at once.
func (b *Box) Switch(on bool) {
	if b.off = !on; b.off {
		b.reset()
	}
	b.s.recompose()
}

// CutOff takes the box's direct channel away for a while. The station counts it as
// gone and then as back, and the box works on meanwhile.
func (b *Box) CutOff(d time.Duration) {
	if b.Mute = true; b.busy {
		b.report(nil)
	}
	b.s.After(d, func() {
		if b.Mute = false; b.busy {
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

// Provision makes an instance of the user's, for [backend.JobSpec.Instance].
func (s *Simulation) Provision(image box.Image, size int) uuid.UUID {
	spec := backend.InstanceSpec{ID: s.newID(), Image: image, Size: size}
	s.instances = append(s.instances, &instance{spec: spec})
	s.recompose()
	return spec.ID
}

// Instances returns the open instances, the oldest first, with their sizes as asked.
func (s *Simulation) Instances() []backend.InstanceSpec {
	specs := make([]backend.InstanceSpec, len(s.instances))
	for i, in := range s.instances {
		specs[i] = in.spec
	}
	return specs
}

func (in *instance) suits(b *Box) bool {
	_, runs := in.spec.Image.PlatformFor(b.attributes)
	return runs && !b.off && !in.evicted[b.ID] && in.spec.Require.MetBy(b.attributes)
}

// recompose resets the boxes that instances have too many of, and wakes the missing.
func (s *Simulation) recompose() {
	for _, b := range slices.Backward(s.boxes) {
		if in := b.instance; in != nil && in.size > in.spec.Size {
			b.reset()
		}
	}
	for _, in := range s.instances {
		if in.size == in.spec.Size {
			continue
		}
		free := slices.DeleteFunc(slices.Clone(s.boxes), func(b *Box) bool { return b.instance != nil || !in.suits(b) })
		slices.SortStableFunc(free, func(a, b *Box) int {
			return cmp.Compare(in.spec.Scale.Sum(a.attributes), in.spec.Scale.Sum(b.attributes))
		})
		for _, b := range free[:min(len(free), in.spec.Size-in.size)] {
			b.wake(in)
		}
	}
	s.station.tellSupply()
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
			b.s.sendUp(b.ID, wire.Health{Instance: in.spec.ID, Fault: "no room"}.Append(nil))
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
	b.s.station.tellMembers(b.instance.spec.ID, []backend.MemberChange{{Box: b.ID, Attributes: attributes}})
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

func (s *Simulation) sendUp(id box.ID, message []byte) {
	s.carry(s.byID[id], func() { s.scheduler.Receive(id, message) })
}

// carry is the direct channel, in either direction.
func (s *Simulation) carry(b *Box, deliver func()) {
	if !b.Mute {
		s.network.Carry(b.RoundTrip/2, deliver)
	}
}
