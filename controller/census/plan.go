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
	// With a long interval the audience grows more slowly than that even during the first
	// count. So nobody is woken either while this share of the heartbeats come from new boxes.
	settleNewcomers = 0.25

	fewBoxes = 100 // too few to tell anything about the audience

	// A box that has not heard a control file after this long is taken to have no signal.
	airLatency = 5 * time.Second

	// Planning walks the census, so it waits longer the larger that is.
	minPlanGap    = 250 * time.Millisecond
	planGapPerBox = 500 * time.Nanosecond
	// The next bound may be lower, so a large wakeup stays on air for a few repetitions.
	// A box that missed it would count as selected until its next routine heartbeat.
	largeWakeupGap = 2 * time.Second
)

// progress is how much the census had heard at some time.
type progress struct {
	boxes      int // that hear the broadcast
	heartbeats int64
}

func (c *Census) settled() bool {
	grown, heard := float64(len(c.boxes)-c.noSignal-c.growth.past.boxes), float64(c.heartbeats-c.growth.past.heartbeats)
	return !c.counting() && grown <= settleGrowth*float64(len(c.boxes)) && grown <= max(settleNewcomers*heard, fewBoxes)
}

// plan brings the bounds up to date, for the control file with the given serial.
func (c *Census) plan(serial uint64) {
	settled := c.settled()
	c.counted = c.counted || settled
	c.needsPlan = c.needsPlan || !settled
	for _, in := range c.instances {
		if !settled || in.members() >= in.size {
			c.setBounds(in, wire.Rank{}, in.order.Keep, serial)
		}
		if !in.reselectAt.IsZero() && c.now.After(in.reselectAt) && c.caughtUp() {
			c.cancelSelections(in)
		}
		c.needsPlan = c.needsPlan || in.members() > in.size
	}
	if !c.needsPlan || c.now.Before(c.nextPlan) {
		return
	}

	// Trimming comes first: the boxes that it frees will hear the other wakeups.
	for _, in := range c.instances {
		if in.members() > in.size || in.size == 0 && in.order.Keep != 0 {
			c.trim(in, serial)
		}
	}
	if !settled || !c.caughtUp() || c.olderWouldTakeSelected() {
		return
	}
	gap := max(minPlanGap, time.Duration(len(c.boxes))*planGapPerBox)
	for _, in := range c.instances {
		if in.members() >= in.size {
			continue
		}
		before := in.selected
		c.wake(in, serial)
		if in.selected-before > max(fewBoxes, in.size/100) {
			gap = max(gap, largeWakeupGap)
		}
	}
	c.needsPlan, c.nextPlan = false, c.now.Add(gap)
}

// olderWouldTakeSelected reports whether an older instance's wakeup could take boxes
// that a younger one has just selected. A box that hears both at once joins the older.
func (c *Census) olderWouldTakeSelected() bool {
	olderIsShort := false
	for _, in := range c.instances {
		if olderIsShort && in.selected > 0 && c.now.Sub(in.lastSelection) < minPlanGap {
			return true
		}
		olderIsShort = olderIsShort || in.members() < in.size
	}
	return false
}

func (c *Census) setBounds(in *instance, join wire.Rank, keep wire.Ticket, serial uint64) {
	if join.Below(in.order.Join) && in.selected > 0 && in.reselectAt.IsZero() {
		in.reselectAt, in.reselectBefore = c.now.Add(c.pace.Spread+airLatency), serial
	}
	if in.order.Join != join || in.order.Keep != keep {
		in.order.Join, in.order.Keep = join, keep
		in.order.Generation++
		in.boundSerial, c.controlChanged = serial, true
	}
}

func (c *Census) cancelSelections(in *instance) {
	for i := 0; i < len(c.boxes) && in.selected > 0; i++ {
		if e := &c.boxes[i]; e.selectedBy == in.slot && int32(e.selectedAt-uint32(in.reselectBefore)) < 0 {
			e.selectedBy, in.selected, c.needsPlan = 0, in.selected-1, true
		}
	}
	in.reselectAt = time.Time{}
	if in.selected > 0 { // the bound may have fallen again since
		in.reselectAt, in.reselectBefore = c.now.Add(c.pace.Spread+airLatency), in.boundSerial
	}
}

// wake sets the join bound that admits just as many boxes as are missing, and
// marks those as selected. Older instances have selected theirs already.
func (c *Census) wake(in *instance, serial uint64) {
	fits := c.profiles.fits(&in.order)
	rankOf := func(e *entry) (wire.Rank, bool) {
		if !e.eligible() || !fits[e.profile].suits || len(in.evicted) > 0 && in.evicted[e.id] {
			return wire.Rank{}, false
		}
		return wire.Rank{Strength: fits[e.profile].strength, Ticket: wire.TicketOf(in.order.Instance, e.id)}, true
	}
	missing := max(in.size-in.members()-in.selected, 0)
	bound := c.boundFor(missing, rankOf)
	c.setBounds(in, bound, wire.Everyone, serial)
	for i := 0; i < len(c.boxes) && missing > 0; i++ {
		e := &c.boxes[i]
		if rank, ok := rankOf(e); ok && rank.Below(bound) {
			e.selectedBy, e.selectedAt = in.slot, uint32(serial)
			in.selected, in.lastSelection = in.selected+1, c.now
			missing--
			c.controlChanged = true // a box that has just reported waits for a new control file
		}
	}
}
