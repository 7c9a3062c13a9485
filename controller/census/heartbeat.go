package census

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// entry is one box. It holds no pointer, so that the garbage collector never
// walks the census.
type entry struct {
	id         box.ID
	boot       uint32
	sequence   uint32
	heard      roundTime
	selectedAt uint32 // the low half of the serial whose wakeup selected it
	boxState
}

// boxState is the part of an entry that the totals and the bounds depend on.
type boxState struct {
	profile       uint32
	generation    uint32 // of the wakeup that it answered
	state         box.State
	channel       uint8
	slot          slot // the instance that it says it is in
	selectedBy    slot // the instance whose wakeup it is due to answer
	dismissed     bool // it has been told to leave its instance
	noSignal      bool // it does not hear the broadcast
	ignoredWakeup bool // it stayed idle although a wakeup selected it
}

func (st *boxState) member() bool { return st.slot != 0 && !st.dismissed }

// eligible reports whether a wakeup would add the box to an instance.
func (st *boxState) eligible() bool {
	return !st.member() && st.selectedBy == 0 && st.state != box.Paused && !st.noSignal && !st.ignoredWakeup
}

// Serves reports whether a box belongs in this census.
func (c *Census) Serves(id box.ID) bool {
	return c.serves[id.Shard()] || c.config.Guest != nil && c.config.Guest(id)
}

// Hear takes a heartbeat. A malformed one changes nothing, nor does one that is for another cell.
func (c *Census) Hear(id box.ID, message []byte) error {
	if !c.Serves(id) {
		return nil
	}
	beat, err := wire.ParseHeartbeat(message)
	if err != nil {
		return err
	}
	i, known := c.index.find(id, c.boxes)
	if known && !c.boxes[i].precedes(&beat) {
		return nil
	}
	if !known || c.boxes[i].boot != beat.Boot {
		i, err = c.add(id, &beat)
		if err != nil {
			return err
		}
	}
	e := &c.boxes[i]
	next := c.stateAfter(e, &beat)
	if c.profiles.all[e.profile].encoded != string(beat.Attributes) {
		next.profile, err = c.profiles.acquire(beat.Attributes, c.instances)
		if err != nil {
			return err
		}
		next.ignoredWakeup = false
		defer c.profiles.release(e.profile)
	}
	c.heartbeats++
	if beat.Uncounted {
		c.crowd.hear(id, &beat, max(c.pace.Start, c.pace.Window))
	}
	e.sequence, e.heard = beat.Sequence, c.clock.now()
	if next != e.boxState {
		if !expectedChange(e.boxState, next) {
			c.changes++
		}
		c.setState(e, next)
	}
	if beat.State.Member() && !e.member() {
		c.repeatReset(e, &beat)
	}
	return nil
}

func (e *entry) precedes(beat *wire.Heartbeat) bool {
	return e.boot < beat.Boot || e.boot == beat.Boot && int32(beat.Sequence-e.sequence) > 0
}

// add enters a box that is new, or has rebooted, as idle.
func (c *Census) add(id box.ID, beat *wire.Heartbeat) (uint32, error) {
	profile, err := c.profiles.acquire(beat.Attributes, c.instances)
	if err != nil {
		return 0, err
	}
	c.Forget(id)
	i := uint32(len(c.boxes))
	c.index.add(id, i)
	c.boxes = append(c.boxes, entry{id: id, boot: beat.Boot, boxState: boxState{profile: profile}})
	c.addToTotals(c.boxes[i].boxState, +1)
	if id.Emulated() {
		c.emulated++
	}
	c.changes++
	c.notify(id, nil, &c.boxes[i])
	return i, nil
}

// Forget drops a box from the census, as if it had fallen silent.
func (c *Census) Forget(id box.ID) {
	i, known := c.index.find(id, c.boxes)
	if !known {
		return
	}
	if id.Emulated() {
		c.emulated--
	}
	gone, last := c.boxes[i], uint32(len(c.boxes)-1)
	c.index.remove(id, i)
	if i != last {
		c.boxes[i] = c.boxes[last]
		c.index.move(c.boxes[i].id, last, i)
	}
	c.boxes = c.boxes[:last]
	c.addToTotals(gone.boxState, -1)
	c.noteMember(id, gone.boxState, boxState{})
	c.changes++
	c.notify(id, &gone, nil)
	c.profiles.release(gone.profile)
}

func (c *Census) stateAfter(e *entry, beat *wire.Heartbeat) boxState {
	next := e.boxState
	next.state, next.slot, next.generation = beat.State, 0, beat.Generation
	next.channel, next.noSignal = beat.Channel, beat.Serial < c.serials.past
	if in := c.find(beat.Instance); in != nil && beat.State.Member() {
		next.slot = in.slot
	}
	if next.slot != e.slot || next.generation != e.generation {
		next.dismissed = next.slot != 0 && !c.slots[next.slot].accepts(e.id)
		next.ignoredWakeup = false
	}
	if beat.Uncounted { // it answers only a later wakeup
		next.selectedBy, next.ignoredWakeup = 0, false
	}
	if next.selectedBy == 0 {
		return next
	}
	// The selection ends once the box has heard the wakeup, cannot hear it, or has joined an instance.
	heardWakeup := int32(uint32(beat.Serial)-e.selectedAt) >= 0
	if heardWakeup || next.noSignal || next.member() {
		selector := c.slots[e.selectedBy]
		next.selectedBy = 0
		next.ignoredWakeup = beat.State == box.Idle && beat.Serial >= selector.order.BoundSerial &&
			selector.order.Wakes(e.id, c.profiles.all[e.profile].attributes)
	}
	return next
}

// expectedChange reports whether a box did just what the bounds on air ask of it.
func expectedChange(before, after boxState) bool {
	if before.profile != after.profile || before.noSignal != after.noSignal {
		return false
	}
	if after.member() {
		return after.slot == before.selectedBy || before.member() && after.slot == before.slot
	}
	return before.dismissed && after.state == box.Idle && after.selectedBy == before.selectedBy
}

// setState is the one place where a box's state changes, so that totals and observers keep up.
func (c *Census) setState(e *entry, next boxState) {
	if e.member() && next.member() && (e.slot != next.slot || e.generation != next.generation) {
		c.setState(e, boxState{profile: e.profile})
	}
	before := *e
	c.addToTotals(e.boxState, -1)
	e.boxState = next
	c.addToTotals(next, +1)
	c.noteMember(e.id, before.boxState, next)
	c.notify(e.id, &before, e)
}

func (c *Census) addToTotals(st boxState, n int) {
	c.byState[st.state] += n
	c.last.outdated = true
	p := &c.profiles.all[st.profile]
	if st.state == box.Idle {
		p.idle += n
	}
	for _, in := range c.instances {
		if p.suits.has(in.slot) {
			in.suitable += n
			if st.state == box.Idle {
				in.available += n
			}
		}
	}
	for int(st.channel) >= len(c.channels) {
		c.channels = append(c.channels, Channel{})
	}
	c.channels[st.channel].Boxes += n
	if st.noSignal {
		c.noSignal += n
		c.channels[st.channel].NoSignal += n
	}
	if st.selectedBy != 0 {
		c.slots[st.selectedBy].selected += n
	}
	switch in := c.slots[st.slot]; {
	case in == nil:
	case st.dismissed:
		in.leaving += n
	case st.state == box.Busy:
		in.busy += n
	default:
		in.loading += n
	}
}
