package census

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// slot is an instance's short name in the census. Zero is none.
type slot uint8

// instance is a cell's part of one.
type instance struct {
	slot          slot
	order         Order
	lastSelection time.Time
	// Boxes that were selected before the bound fell may have missed that wakeup. If they
	// have not reported by reselectAt, they are eligible again.
	reselectAt     time.Time
	reselectBefore uint64 // a serial
	evicted        map[box.ID]bool

	selected, loading, busy, leaving int
	suitable, available              int

	unreported []Member // while it is watched
	reported   int      // changes of members, in this watch
}

func (in *instance) members() int { return in.loading + in.busy }

func (in *instance) accepts(id box.ID) bool { return in.order.Keeps(id) && !in.evicted[id] }

func (c *Census) find(id uuid.UUID) *instance {
	for _, in := range c.instances {
		if in.order.Instance == id {
			return in
		}
	}
	return nil
}

// followOrders opens, changes and removes instances until they are those of a directive.
func (c *Census) followOrders(orders []Order) {
	for _, in := range slices.Clone(c.instances) {
		if !slices.ContainsFunc(orders, func(o Order) bool { return o.Instance == in.order.Instance }) {
			c.remove(in)
		}
	}
	for _, order := range orders {
		in := c.find(order.Instance)
		if in == nil {
			in = c.open(order)
		}
		c.follow(in, order)
	}
}

func (c *Census) open(order Order) *instance {
	in := &instance{slot: slot(slices.Index(c.slots[1:], nil) + 1), order: Order{Order: order.Order}, evicted: map[box.ID]bool{}}
	c.slots[in.slot] = in
	c.instances = append(c.instances, in)
	c.profiles.match(in)
	for i := range c.boxes {
		c.boxes[i].ignoredWakeup = false
	}
	return in
}

func (c *Census) follow(in *instance, order Order) {
	last := in.order
	in.order = order
	if order.Join.Below(last.Join) && in.selected > 0 && in.reselectAt.IsZero() {
		in.reselectAt, in.reselectBefore = c.now.Add(c.pace.Spread+AirLatency), order.BoundSerial
	}
	if order.Keep < last.Keep {
		c.dismissFrom(in, order.Keep, false)
	}
	for _, id := range order.Evicted {
		if !in.evicted[id] {
			c.evict(in, id)
		}
	}
	if order.Watch != last.Watch {
		in.unreported, in.reported = nil, 0
		for i := 0; i < len(c.boxes) && len(in.unreported) < in.busy && order.Watch != 0; i++ {
			if e := &c.boxes[i]; e.slot == in.slot {
				c.noteMember(e.id, boxState{}, e.boxState)
			}
		}
	}
}

func (c *Census) remove(in *instance) {
	for i := 0; i < len(c.boxes) && in.selected+in.members()+in.leaving > 0; i++ {
		if e := &c.boxes[i]; e.slot == in.slot || e.selectedBy == in.slot {
			c.setState(e, boxState{profile: e.profile, state: e.state, channel: e.channel, noSignal: e.noSignal})
		}
	}
	c.slots[in.slot] = nil
	c.instances = slices.DeleteFunc(c.instances, func(other *instance) bool { return other == in })
}

func (c *Census) cancelSelections(in *instance) {
	for i := 0; i < len(c.boxes) && in.selected > 0; i++ {
		if e := &c.boxes[i]; e.selectedBy == in.slot && int32(e.selectedAt-uint32(in.reselectBefore)) < 0 {
			e.selectedBy = 0
			in.selected--
			c.changes++
		}
	}
	in.reselectAt = time.Time{}
	if in.selected > 0 { // the bound may have fallen again since
		in.reselectAt, in.reselectBefore = c.now.Add(c.pace.Spread+AirLatency), in.order.BoundSerial
	}
}

// renewSelections dates them from a new centre's serial. That may be so much later than theirs
// that the low halves no longer compare.
func (c *Census) renewSelections(serial uint64) {
	for i := range c.boxes {
		c.boxes[i].selectedAt = uint32(serial)
	}
	for _, in := range c.instances {
		in.reselectAt, in.reselectBefore = c.now.Add(c.pace.Spread+AirLatency), serial+1
	}
}

// busyIn returns the instance in which a box is busy, or 0.
func (st *boxState) busyIn() slot {
	if st.member() && st.state == box.Busy {
		return st.slot
	}
	return 0
}

// noteMember queues a change among the busy boxes of a watched instance.
func (c *Census) noteMember(id box.ID, before, after boxState) {
	from, to := before.busyIn(), after.busyIn()
	if in := c.slots[from]; from != to && in != nil && in.order.Watch != 0 {
		in.unreported = append(in.unreported, Member{Box: id})
	}
	if in := c.slots[to]; (from != to || before.profile != after.profile) && in != nil && in.order.Watch != 0 {
		in.unreported = append(in.unreported, Member{id, []byte(c.profiles.all[after.profile].encoded)})
	}
}
