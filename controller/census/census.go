package census

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// entry is one box. It holds no pointer, so that the garbage collector never
// walks the census.
type entry struct {
	id       box.ID
	boot     uint32
	sequence uint32
	heard    mark
	calledAt uint32 // the low half of the serial that called it
	standing
}

// standing is the part of an entry that the totals and the bounds depend on.
type standing struct {
	profile    uint32
	generation uint32 // of the wakeup that it answered
	state      box.State
	slot       slot // the instance that it says it is in
	calledBy   slot // the instance whose wakeup it is due to answer
	dismissed  bool // it has been told to leave its instance
	deaf       bool // it does not hear the broadcast
	unwilling  bool // it let a wakeup pass that was meant for it
}

func (st *standing) member() bool { return st.slot != 0 && !st.dismissed }

// callable reports whether a wakeup would add the box to an instance.
func (st *standing) callable() bool {
	return !st.member() && st.calledBy == 0 && st.state != box.Paused && !st.deaf && !st.unwilling
}

// Hear takes a heartbeat. A malformed one changes nothing.
func (s *Sizer) Hear(id box.ID, message []byte) error {
	beat, err := wire.ParseHeartbeat(message)
	if err != nil {
		return err
	}
	i, known := s.index.find(id, s.boxes)
	if known && !s.boxes[i].precedes(&beat) {
		return nil
	}
	if !known || s.boxes[i].boot != beat.Boot {
		if i, err = s.admit(id, &beat); err != nil {
			return err
		}
	}
	e := &s.boxes[i]
	next := s.standingAfter(e, &beat)
	if s.profiles.all[e.profile].encoded != string(beat.Attributes) {
		if next.profile, err = s.profiles.acquire(beat.Attributes); err != nil {
			return err
		}
		next.unwilling = false
		defer s.profiles.release(e.profile)
	}
	if s.heartbeats++; beat.Uncounted {
		s.crowd.hear(id, &beat, max(s.pace.Start, s.pace.Window))
	}
	e.sequence, e.heard = beat.Sequence, s.clock.now()
	if next != e.standing {
		s.stale = s.stale || !foreseen(e.standing, next)
		s.move(e, next)
	}
	if beat.State.Member() && !e.member() {
		s.repeatReset(e, &beat)
	}
	return nil
}

func (e *entry) precedes(beat *wire.Heartbeat) bool {
	return e.boot < beat.Boot || e.boot == beat.Boot && int32(beat.Sequence-e.sequence) > 0
}

// admit enters a box that is new, or has rebooted, as idle.
func (s *Sizer) admit(id box.ID, beat *wire.Heartbeat) (uint32, error) {
	profile, err := s.profiles.acquire(beat.Attributes)
	if err != nil {
		return 0, err
	}
	s.Forget(id)
	i := uint32(len(s.boxes))
	s.index.add(id, i)
	s.boxes = append(s.boxes, entry{id: id, boot: beat.Boot, standing: standing{profile: profile}})
	s.tally(s.boxes[i].standing, +1)
	if id.Emulated() {
		s.emulated++
	}
	s.stale = true
	if s.observer != nil {
		s.observer(box.Change{Before: box.Status{ID: id}, After: s.statusOf(&s.boxes[i])})
	}
	return i, nil
}

// Forget drops a box from the census, as if it had fallen silent.
func (s *Sizer) Forget(id box.ID) {
	i, known := s.index.find(id, s.boxes)
	if !known {
		return
	}
	if id.Emulated() {
		s.emulated--
	}
	gone, last := s.boxes[i], uint32(len(s.boxes)-1)
	if s.index.remove(id, i); i != last {
		s.boxes[i] = s.boxes[last]
		s.index.move(s.boxes[i].id, last, i)
	}
	s.boxes = s.boxes[:last]
	s.tally(gone.standing, -1)
	s.stale = true
	if s.observer != nil {
		s.observer(box.Change{Before: s.statusOf(&gone), After: box.Status{ID: id}})
	}
	s.profiles.release(gone.profile)
}

func (s *Sizer) standingAfter(e *entry, beat *wire.Heartbeat) standing {
	next := e.standing
	next.state, next.slot, next.generation = beat.State, 0, beat.Generation
	next.deaf = beat.Serial < s.serials.past
	if in := s.find(beat.Instance); in != nil && beat.State.Member() {
		next.slot = in.slot
	}
	if next.slot != e.slot || next.generation != e.generation {
		next.dismissed = next.slot != 0 && !s.slots[next.slot].welcomes(e.id)
		next.unwilling = false
	}
	if beat.Uncounted { // it answers only a call that is yet to be made
		next.calledBy, next.unwilling = 0, false
	}
	if next.calledBy == 0 {
		return next
	}
	// A member answers no call, even if it joined on an earlier one.
	if heardCall := int32(uint32(beat.Serial)-e.calledAt) >= 0; heardCall || next.deaf || next.member() {
		caller := s.slots[e.calledBy]
		next.calledBy = 0
		next.unwilling = beat.State == box.Idle && beat.Serial >= caller.boundSerial &&
			caller.order.Wakes(e.id, s.profiles.all[e.profile].attributes)
	}
	return next
}

// foreseen reports whether a box did just what the bounds on air ask of it.
func foreseen(before, after standing) bool {
	if before.profile != after.profile || before.deaf != after.deaf {
		return false
	}
	if after.member() {
		return after.slot == before.calledBy || before.member() && after.slot == before.slot
	}
	return before.dismissed && after.state == box.Idle && after.calledBy == before.calledBy
}

// move is the one place where a box's standing changes, so that totals and observers keep up.
func (s *Sizer) move(e *entry, next standing) {
	if e.member() && next.member() && (e.slot != next.slot || e.generation != next.generation) {
		s.move(e, standing{profile: e.profile})
	}
	before := *e
	s.tally(e.standing, -1)
	e.standing = next
	s.tally(next, +1)
	if s.observer == nil {
		return
	}
	if change := (box.Change{Before: s.statusOf(&before), After: s.statusOf(e)}); change.Before != change.After {
		s.observer(change)
	}
}

func (s *Sizer) tally(st standing, n int) {
	s.byState[st.state] += n
	if st.deaf {
		s.deaf += n
	}
	if st.calledBy != 0 {
		s.slots[st.calledBy].called += n
	}
	switch in := s.slots[st.slot]; {
	case in == nil:
	case st.dismissed:
		in.leaving += n
	case st.state == box.Busy:
		in.busy += n
	default:
		in.loading += n
	}
}
