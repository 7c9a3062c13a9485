package census

import (
	"time"

	"github.com/oddci/oddci/internal/wire"
)

const (
	// Boxes that first report while a wakeup is on its way answer it uncounted. So
	// nobody is woken while the audience grows by more than this share per window.
	settleGrowth = 0.02
	settleWindow = 500 * time.Millisecond
	// Where a round is long, even the first count grows by less. It shows in the share of
	// heartbeats that are a box's first.
	settleNewcomers = 0.25

	fewBoxes = 100 // too few to tell anything about the audience

	// A box that has not heard a control file after this long is taken to be deaf.
	airLatency = 5 * time.Second

	// Planning walks the census, so it waits longer the larger that is.
	minPlanGap    = 250 * time.Millisecond
	planGapPerBox = 500 * time.Nanosecond
	// The next bound may be lower, so a large call stays on air for a few repetitions.
	// A box that missed it would count as called until its next routine heartbeat.
	largeCallGap = 2 * time.Second
)

// intake is how much the census had taken in at some time.
type intake struct {
	boxes      int // that hear the broadcast
	heartbeats int64
}

func (s *Sizer) settled() bool {
	grown, heard := float64(len(s.boxes)-s.deaf-s.growth.past.boxes), float64(s.heartbeats-s.growth.past.heartbeats)
	return !s.counting() && grown <= settleGrowth*float64(len(s.boxes)) && grown <= max(settleNewcomers*heard, fewBoxes)
}

// plan brings the bounds up to date, for the control file with the given serial.
func (s *Sizer) plan(serial uint64) {
	settled := s.settled()
	s.counted = s.counted || settled
	s.stale = s.stale || !settled
	for _, in := range s.instances {
		if !settled || in.members() >= in.size {
			s.setBounds(in, wire.Rank{}, in.order.Keep, serial)
		}
		if !in.recallAt.IsZero() && s.now.After(in.recallAt) && s.caughtUp() {
			s.cancelCalls(in)
		}
		s.stale = s.stale || in.members() > in.size
	}
	if !s.stale || s.now.Before(s.nextPlan) {
		return
	}

	// Trimming comes first: the boxes that it frees will hear the other wakeups.
	for _, in := range s.instances {
		if in.members() > in.size || in.size == 0 && in.order.Keep != 0 {
			s.trim(in, serial)
		}
	}
	if !settled || !s.caughtUp() || s.wouldPoach() {
		return
	}
	gap := max(minPlanGap, time.Duration(len(s.boxes))*planGapPerBox)
	for _, in := range s.instances {
		if before := in.called; in.members() < in.size {
			if s.wake(in, serial); in.called-before > max(fewBoxes, in.size/100) {
				gap = max(gap, largeCallGap)
			}
		}
	}
	s.stale, s.nextPlan = false, s.now.Add(gap)
}

// wouldPoach reports whether a wakeup could draw boxes that a younger instance has
// only just called. Until they have heard that, an older order goes first with them.
func (s *Sizer) wouldPoach() bool {
	olderIsShort := false
	for _, in := range s.instances {
		if olderIsShort && in.called > 0 && s.now.Sub(in.lastCall) < minPlanGap {
			return true
		}
		olderIsShort = olderIsShort || in.members() < in.size
	}
	return false
}

func (s *Sizer) setBounds(in *instance, join wire.Rank, keep wire.Ticket, serial uint64) {
	if join.Below(in.order.Join) && in.called > 0 && in.recallAt.IsZero() {
		in.recallAt, in.recallBefore = s.now.Add(s.pace.Spread+airLatency), serial
	}
	if in.order.Join != join || in.order.Keep != keep {
		in.order.Join, in.order.Keep = join, keep
		in.order.Generation++
		in.boundSerial, s.changed = serial, true
	}
}

func (s *Sizer) cancelCalls(in *instance) {
	for i := 0; i < len(s.boxes) && in.called > 0; i++ {
		if e := &s.boxes[i]; e.calledBy == in.slot && int32(e.calledAt-uint32(in.recallBefore)) < 0 {
			e.calledBy, in.called, s.stale = 0, in.called-1, true
		}
	}
	if in.recallAt = (time.Time{}); in.called > 0 { // the bound may have fallen again since
		in.recallAt, in.recallBefore = s.now.Add(s.pace.Spread+airLatency), in.boundSerial
	}
}

// wake sets the join bound that admits just as many boxes as are missing, and
// marks those as called. Older instances have called theirs already, which is
// also the order in which a box reads the wakeups.
func (s *Sizer) wake(in *instance, serial uint64) {
	fits := s.profiles.fits(&in.order)
	rankOf := func(e *entry) (wire.Rank, bool) {
		if !e.callable() || !fits[e.profile].suits || len(in.barred) > 0 && in.barred[e.id] {
			return wire.Rank{}, false
		}
		return wire.Rank{Strength: fits[e.profile].strength, Ticket: wire.TicketOf(in.order.Instance, e.id)}, true
	}
	missing := max(in.size-in.members()-in.called, 0)
	bound := s.boundFor(missing, rankOf)
	s.setBounds(in, bound, wire.Everyone, serial)
	for i := 0; i < len(s.boxes) && missing > 0; i++ {
		e := &s.boxes[i]
		if rank, ok := rankOf(e); ok && rank.Below(bound) {
			e.calledBy, e.calledAt = in.slot, uint32(serial)
			in.called, in.lastCall = in.called+1, s.now
			missing--
			s.changed = true // a box that has just reported waits for a new control file
		}
	}
}
