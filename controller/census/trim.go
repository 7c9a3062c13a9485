package census

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// maxDirectResets is the largest excess that is trimmed box by box.
const maxDirectResets = 1000

// trim dismisses the members with the highest tickets, down to the instance's size.
func (s *Sizer) trim(in *instance, serial uint64) {
	rankOf := func(e *entry) (wire.Rank, bool) {
		if e.slot != in.slot || e.dismissed {
			return wire.Rank{}, false
		}
		return wire.Rank{Ticket: wire.TicketOf(in.order.Instance, e.id)}, true
	}
	var keep wire.Rank
	if in.size > 0 {
		keep = s.boundFor(in.size, rankOf)
	}
	direct := in.size > 0 && in.members()-in.size <= maxDirectResets
	if !direct {
		s.setBounds(in, wire.Rank{}, keep.Ticket, serial)
	}
	for i := 0; i < len(s.boxes) && in.members() > in.size; i++ {
		e := &s.boxes[i]
		if rank, ok := rankOf(e); ok && !rank.Below(keep) {
			s.dismiss(e)
			if direct {
				s.sendReset(in, e.id)
			}
		}
	}
}

func (s *Sizer) dismiss(e *entry) {
	next := e.standing
	next.dismissed = true
	s.move(e, next)
}

func (s *Sizer) sendReset(in *instance, id box.ID) {
	generation := in.order.Generation
	switch {
	case in.barred[id]:
		generation = wire.Forever
	case in.order.Join != wire.Rank{}:
		generation-- // the wakeup now on air may be counting on this box
	}
	s.config.Reset(id, wire.Reset{Instance: in.order.Instance, Generation: generation})
}

// repeatReset answers a box that should have left, unless the broadcast will tell it.
func (s *Sizer) repeatReset(e *entry, beat *wire.Heartbeat) {
	switch in := s.slots[e.slot]; {
	case in == nil && e.deaf:
		s.config.Reset(e.id, wire.Reset{Instance: beat.Instance, Generation: wire.Forever})
	case in != nil && (e.deaf || in.order.Keeps(e.id)):
		s.sendReset(in, e.id)
	}
}
