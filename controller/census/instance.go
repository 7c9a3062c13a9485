package census

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// ErrNoInstance marks an instance that was never opened, or has been released.
var ErrNoInstance = errors.New("no such instance")

// ErrTooManyInstances marks a control file that is full.
var ErrTooManyInstances = fmt.Errorf("%d instances are on air already, which is the limit: release one", wire.MaxOrders)

// slot is an instance's short name in the census. Zero is none.
type slot uint8

type instance struct {
	slot        slot
	order       wire.Order
	boundSerial uint64 // of the first control file with the present bounds
	size        int
	expires     time.Time // zero is never
	released    time.Time // zero until then
	lastCall    time.Time
	// Boxes that were called before the bound fell may have missed the call. If they have
	// not reported by recallAt, they can be called again.
	recallAt     time.Time
	recallBefore uint64 // a serial
	barred       map[box.ID]bool

	called, loading, busy, leaving int
}

func (in *instance) members() int { return in.loading + in.busy }

func (in *instance) welcomes(id box.ID) bool { return in.order.Keeps(id) && !in.barred[id] }

func (in *instance) orderAt(now time.Time) wire.Order {
	order := in.order
	order.Upcoming = in.size == 0 && in.released.IsZero()
	if !in.expires.IsZero() {
		order.Lifetime = max(in.expires.Sub(now), time.Millisecond)
	}
	return order
}

// Open adds an instance of size boxes. Of the order it takes the instance, image,
// requirements and scale, and the generation when it is restored from a store.
func (s *Sizer) Open(order wire.Order, size int, expires time.Time) error {
	free := slices.Index(s.slots[1:], nil)
	if free < 0 {
		return ErrTooManyInstances
	}
	order.Generation++
	order.Join, order.Keep = wire.Rank{}, wire.Everyone
	in := &instance{slot: slot(free + 1), order: order, expires: expires, barred: map[box.ID]bool{}}
	s.slots[in.slot] = in
	s.instances = append(s.instances, in)
	for i := range s.boxes {
		s.boxes[i].unwilling = false
	}
	return s.Resize(order.Instance, size)
}

// Resize sets how many boxes an instance is to have.
func (s *Sizer) Resize(id uuid.UUID, size int) error {
	in := s.find(id)
	if in == nil || !in.released.IsZero() {
		return ErrNoInstance
	}
	s.changed = s.changed || in.size == 0 || size == 0
	in.size = size
	s.stale, s.nextPlan = true, s.now
	return nil
}

// Release dismantles an instance. It is listed until its boxes have left.
func (s *Sizer) Release(id uuid.UUID) error {
	if err := s.Resize(id, 0); err != nil {
		return err
	}
	s.find(id).released = s.now
	return nil
}

// Evict takes a box out of an instance for good. Another takes its place.
func (s *Sizer) Evict(id uuid.UUID, evicted box.ID) error {
	in := s.find(id)
	if in == nil {
		return ErrNoInstance
	}
	in.barred[evicted] = true
	if i, known := s.index.find(evicted, s.boxes); known && s.boxes[i].slot == in.slot {
		s.dismiss(&s.boxes[i])
		s.sendReset(in, evicted)
		s.stale = true
	}
	return nil
}

func (s *Sizer) find(id uuid.UUID) *instance {
	for _, in := range s.instances {
		if in.order.Instance == id {
			return in
		}
	}
	return nil
}

func (s *Sizer) expireInstances() {
	for _, in := range slices.Backward(s.instances) {
		if in.released.IsZero() {
			if !in.expires.IsZero() && !s.now.Before(in.expires) {
				_ = s.Release(in.order.Instance) // it is listed, and not yet released
			}
			continue
		}
		// A box that will not leave must not keep the record on air.
		overdue := s.now.Sub(in.released) > 2*airLatency+4*s.pace.Interval
		if in.order.Keep == 0 && in.leaving == 0 || overdue {
			s.remove(in)
		}
	}
}

func (s *Sizer) remove(in *instance) {
	for i := 0; i < len(s.boxes) && in.called+in.members()+in.leaving > 0; i++ {
		if e := &s.boxes[i]; e.slot == in.slot || e.calledBy == in.slot {
			s.move(e, standing{profile: e.profile, state: e.state, deaf: e.deaf})
		}
	}
	s.slots[in.slot] = nil
	s.instances = slices.DeleteFunc(s.instances, func(other *instance) bool { return other == in })
	s.changed, s.stale = true, true
}
