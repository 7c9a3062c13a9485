package centre

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// ErrNoInstance marks an instance that was never opened, or has been released.
var ErrNoInstance = errors.New("no such instance")

// ErrTooManyInstances marks a control file that is full.
var ErrTooManyInstances = fmt.Errorf("%d instances are on air already, which is the limit: release one", wire.MaxOrders)

type instance struct {
	order         wire.Order
	boundSerial   uint64
	size          int
	expires       time.Time // zero is never
	released      time.Time // zero until then
	lastSelection time.Time
	evicted       []box.ID
	roster        *roster // nil unless it is watched

	census.Counts // of all cells
}

func (in *instance) members() int { return in.Loading + in.Busy }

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
func (c *Centre) Open(order wire.Order, size int, expires time.Time) error {
	if len(c.instances) == wire.MaxOrders {
		return ErrTooManyInstances
	}
	order.Generation++
	order.Join, order.Keep = wire.Rank{}, wire.Everyone
	c.instances = append(c.instances, &instance{order: order, boundSerial: c.upcomingSerial(), expires: expires})
	c.version++
	return c.Resize(order.Instance, size)
}

// Resize sets how many boxes an instance is to have.
func (c *Centre) Resize(id uuid.UUID, size int) error {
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
func (c *Centre) Release(id uuid.UUID) error {
	if err := c.Resize(id, 0); err != nil {
		return err
	}
	c.find(id).released = c.now
	return nil
}

// Evict takes a box out of an instance for good. Another takes its place.
func (c *Centre) Evict(id uuid.UUID, member box.ID) error {
	in := c.find(id)
	if in == nil {
		return ErrNoInstance
	}
	if !slices.Contains(in.evicted, member) {
		in.evicted = append(in.evicted, member)
		c.version++
	}
	return nil
}

func (c *Centre) find(id uuid.UUID) *instance {
	for _, in := range c.instances {
		if in.order.Instance == id {
			return in
		}
	}
	return nil
}

func (c *Centre) expireInstances() {
	for _, in := range slices.Backward(c.instances) {
		if in.released.IsZero() {
			if !in.expires.IsZero() && !c.now.Before(in.expires) {
				_ = c.Release(in.order.Instance) // it is listed, and not yet released
			}
			continue
		}
		// A box that will not leave must not keep the record on air.
		overdue := c.now.Sub(in.released) > 2*census.AirLatency+4*c.pace.Interval
		if in.order.Keep == 0 && in.members()+in.Leaving == 0 || overdue {
			c.instances = slices.DeleteFunc(c.instances, func(other *instance) bool { return other == in })
			c.controlChanged, c.needsPlan = true, true
			c.version++
		}
	}
}

func (c *Centre) setBounds(in *instance, join wire.Rank, keep wire.Ticket) {
	if in.order.Join != join || in.order.Keep != keep {
		in.order.Join, in.order.Keep = join, keep
		in.order.Generation++
		in.boundSerial, c.controlChanged = c.upcomingSerial(), true
		c.version++
	}
}
