package census

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// maxDirectResets is the largest excess that is trimmed box by box.
const maxDirectResets = 1000

// trim dismisses the members with the highest tickets, down to the instance's size.
func (c *Census) trim(in *instance, serial uint64) {
	rankOf := func(e *entry) (wire.Rank, bool) {
		if e.slot != in.slot || e.dismissed {
			return wire.Rank{}, false
		}
		return wire.Rank{Ticket: wire.TicketOf(in.order.Instance, e.id)}, true
	}
	var keep wire.Rank
	if in.size > 0 {
		keep = c.boundFor(in.size, rankOf)
	}
	direct := in.size > 0 && in.members()-in.size <= maxDirectResets
	if !direct {
		c.setBounds(in, wire.Rank{}, keep.Ticket, serial)
	}
	for i := 0; i < len(c.boxes) && in.members() > in.size; i++ {
		e := &c.boxes[i]
		if rank, ok := rankOf(e); ok && !rank.Below(keep) {
			c.dismiss(e)
			if direct {
				c.sendReset(in, e.id)
			}
		}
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
