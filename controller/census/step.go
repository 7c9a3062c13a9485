package census

import (
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/internal/wire"
)

// Step is one round of the centre's search for a bound. It costs a cell one pass over its boxes.
type Step struct {
	ID       uint64    `json:"id"`
	Kind     StepKind  `json:"kind"`
	Instance uuid.UUID `json:"instance"`
	Low      wire.Rank `json:"low"`
	High     wire.Rank `json:"high"`
	Limit    int       `json:"limit,omitempty"`  // of the ranks in an answer
	Serial   uint64    `json:"serial,omitempty"` // the next control file has no lower one
}

// StepKind is what a [Step] asks for.
type StepKind string

// The kinds of step.
const (
	RankEligible StepKind = "rank-eligible" // the boxes that a wakeup would add, from Low to below High
	RankMembers  StepKind = "rank-members"  // likewise the members, by their tickets alone
	Select       StepKind = "select"        // count those that the order's join bound wakes toward the size
	Dismiss      StepKind = "dismiss"       // reset the members from Low on, one by one
	Confirm      StepKind = "confirm"       // only answer, so that the centre knows the directive to be followed
)

// Answer is a cell's to a [Step].
type Answer struct {
	Step     uint64 `json:"step"`
	Taken    int    `json:"taken"`              // members, and boxes that are due to join
	Selected int    `json:"selected,omitempty"` // by this step

	Below  int         `json:"below,omitempty"`
	Inside int         `json:"inside,omitempty"`
	Ranks  []wire.Rank `json:"ranks,omitempty"` // all that are inside or, of more than the limit, a random sample
}

func (c *Census) take(in *instance, step Step) *Answer {
	answer := &Answer{Step: step.ID}
	switch step.Kind {
	case RankEligible:
		c.sample(answer, step, c.eligibleRanks(in))
	case RankMembers:
		c.sample(answer, step, func(e *entry) (wire.Rank, bool) {
			if e.slot != in.slot || e.dismissed {
				return wire.Rank{}, false
			}
			return wire.Rank{Ticket: wire.TicketOf(in.order.Instance, e.id)}, true
		})
	case Select:
		answer.Selected = c.selectBoxes(in, step.Serial)
	case Dismiss:
		c.dismissFrom(in, step.Low.Ticket, true)
	case Confirm:
	}
	answer.Taken = in.members() + in.selected
	return answer
}

func (c *Census) eligibleRanks(in *instance) func(*entry) (wire.Rank, bool) {
	strengths := c.profiles.strengths(in)
	return func(e *entry) (wire.Rank, bool) {
		if !e.eligible() || strengths[e.profile] < 0 || len(in.evicted) > 0 && in.evicted[e.id] {
			return wire.Rank{}, false
		}
		return wire.Rank{Strength: uint32(strengths[e.profile]), Ticket: wire.TicketOf(in.order.Instance, e.id)}, true
	}
}

// sample keeps the ranks whose tickets end in so many zero bits that few enough are left.
// Tickets are hashes, so those are a random sample.
func (c *Census) sample(answer *Answer, step Step, rankOf func(*entry) (wire.Rank, bool)) {
	var mask wire.Ticket
	for i := range c.boxes {
		rank, ok := rankOf(&c.boxes[i])
		if !ok || !rank.Below(step.High) {
			continue
		}
		if rank.Below(step.Low) {
			answer.Below++
			continue
		}
		answer.Inside++
		if rank.Ticket&mask == 0 {
			answer.Ranks = append(answer.Ranks, rank)
		}
		if len(answer.Ranks) > step.Limit {
			mask = mask<<1 | 1
			answer.Ranks = slices.DeleteFunc(answer.Ranks, func(r wire.Rank) bool { return r.Ticket&mask != 0 })
		}
	}
}

func (c *Census) selectBoxes(in *instance, serial uint64) (selected int) {
	rankOf := c.eligibleRanks(in)
	for i := range c.boxes {
		e := &c.boxes[i]
		if rank, ok := rankOf(e); ok && rank.Below(in.order.Join) {
			e.selectedBy, e.selectedAt = in.slot, uint32(serial)
			selected++
		}
	}
	if selected > 0 {
		in.selected, in.lastSelection = in.selected+selected, c.now
	}
	return selected
}
