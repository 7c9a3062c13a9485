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
	slot          slot
	order         wire.Order
	boundSerial   uint64 // of the first control file with the present bounds
	size          int
	expires       time.Time // zero is never
	released      time.Time // zero until then
	lastSelection time.Time
	// Boxes that were selected before the bound fell may have missed that wakeup. If they
	// have not reported by reselectAt, they are eligible again.
	reselectAt     time.Time
	reselectBefore uint64 // a serial
	evicted        map[box.ID]bool

	selected, loading, busy, leaving int
}

func (in *instance) members() int { return in.loading + in.busy }

func (in *instance) accepts(id box.ID) bool { return in.order.Keeps(id) && !in.evicted[id] }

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
func (c *Census) Open(order wire.Order, size int, expires time.Time) error {
	free := slices.Index(c.slots[1:], nil)
	if free < 0 {
		return ErrTooManyInstances
	}
	order.Generation++
	order.Join, order.Keep = wire.Rank{}, wire.Everyone
	in := &instance{slot: slot(free + 1), order: order, expires: expires, evicted: map[box.ID]bool{}}
	c.slots[in.slot] = in
	c.instances = append(c.instances, in)
	for i := range c.boxes {
		c.boxes[i].ignoredWakeup = false
	}
	return c.Resize(order.Instance, size)
}

// Resize sets how many boxes an instance is to have.
func (c *Census) Resize(id uuid.UUID, size int) error {
	in := c.find(id)
	if in == nil || !in.released.IsZero() {
		return ErrNoInstance
	}
	c.controlChanged = c.controlChanged || in.size == 0 || size == 0
	in.size = size
	c.needsPlan, c.nextPlan = true, c.now
	return nil
}

// Release dismantles an instance. It is listed until its boxes have left.
func (c *Census) Release(id uuid.UUID) error {
	if err := c.Resize(id, 0); err != nil {
		return err
	}
	c.find(id).released = c.now
	return nil
}

// Evict takes a box out of an instance for good. Another takes its place.
func (c *Census) Evict(id uuid.UUID, member box.ID) error {
	in := c.find(id)
	if in == nil {
		return ErrNoInstance
	}
	in.evicted[member] = true
	if i, known := c.index.find(member, c.boxes); known && c.boxes[i].slot == in.slot {
		c.dismiss(&c.boxes[i])
		c.sendReset(in, member)
		c.needsPlan = true
	}
	return nil
}

func (c *Census) find(id uuid.UUID) *instance {
	for _, in := range c.instances {
		if in.order.Instance == id {
			return in
		}
	}
	return nil
}

func (c *Census) expireInstances() {
	for _, in := range slices.Backward(c.instances) {
		if in.released.IsZero() {
			if !in.expires.IsZero() && !c.now.Before(in.expires) {
				_ = c.Release(in.order.Instance) // it is listed, and not yet released
			}
			continue
		}
		// A box that will not leave must not keep the record on air.
		overdue := c.now.Sub(in.released) > 2*airLatency+4*c.pace.Interval
		if in.order.Keep == 0 && in.leaving == 0 || overdue {
			c.remove(in)
		}
	}
}

func (c *Census) remove(in *instance) {
	for i := 0; i < len(c.boxes) && in.selected+in.members()+in.leaving > 0; i++ {
		if e := &c.boxes[i]; e.slot == in.slot || e.selectedBy == in.slot {
			c.setState(e, boxState{profile: e.profile, state: e.state, noSignal: e.noSignal})
		}
	}
	c.slots[in.slot] = nil
	c.instances = slices.DeleteFunc(c.instances, func(other *instance) bool { return other == in })
	c.controlChanged, c.needsPlan = true, true
}
