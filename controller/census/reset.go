package census

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// dismissFrom dismisses the members whose tickets are not below a bound.
func (c *Census) dismissFrom(in *instance, keep wire.Ticket, direct bool) {
	for i := 0; i < len(c.boxes) && in.members() > 0; i++ {
		e := &c.boxes[i]
		if e.slot == in.slot && !e.dismissed && wire.TicketOf(in.order.Instance, e.id) >= keep {
			c.dismiss(e)
			if direct {
				c.sendReset(in, e.id)
			}
		}
	}
}

// evict takes a box out of an instance for good.
func (c *Census) evict(in *instance, id box.ID) {
	in.evicted[id] = true
	if i, known := c.index.find(id, c.boxes); known && c.boxes[i].slot == in.slot {
		c.dismiss(&c.boxes[i])
		c.sendReset(in, id)
		c.changes++
	}
}

func (c *Census) dismiss(e *entry) {
	next := e.boxState
	next.dismissed = true
	c.setState(e, next)
}

func (c *Census) sendReset(in *instance, id box.ID) {
	generation := in.order.Generation
	switch {
	case in.evicted[id]:
		generation = wire.Forever
	case in.order.Join != wire.Rank{}:
		generation-- // the wakeup now on air may have selected this box
	}
	c.config.Reset(id, wire.Reset{Instance: in.order.Instance, Generation: generation})
}

// repeatReset answers a box that should have left, unless the broadcast will tell it.
func (c *Census) repeatReset(e *entry, beat *wire.Heartbeat) {
	switch in := c.slots[e.slot]; {
	case in == nil && e.noSignal:
		c.config.Reset(e.id, wire.Reset{Instance: beat.Instance, Generation: wire.Forever})
	case in != nil && (e.noSignal || in.order.Keeps(e.id)):
		c.sendReset(in, e.id)
	}
}
