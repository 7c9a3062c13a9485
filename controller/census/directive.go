package census

import (
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Directive is all that the centre asks of a cell, so only the newest counts.
type Directive struct {
	Run     uint64 `json:"run"`     // the first serial that this centre aired, so it rises with each restart
	Version uint64 `json:"version"` // rises with each change in a run
	Boot    uint64 `json:"boot"`    // of the census that it is for

	Shards   []box.Shards  `json:"shards"`
	Census   uint64        `json:"census"`             // when this changes, the cell forgets its boxes and counts anew
	Expected int           `json:"expected,omitempty"` // boxes that will then report without slow start
	Grace    time.Duration `json:"grace,omitempty"`    // how long boxes have to connect, in a count
	Hold     bool          `json:"hold,omitempty"`     // boxes cannot know of these shards yet, so a count goes on

	Serial uint64    `json:"serial"` // of the last control file
	Pace   wire.Pace `json:"pace"`
	Orders []Order   `json:"orders"`
	Step   Step      `json:"step,omitzero"`
}

// Order is an instance's order, with what only cells need to know.
type Order struct {
	wire.Order
	BoundSerial uint64   `json:"bound_serial"` // no earlier control file has the present bounds
	Evicted     []box.ID `json:"evicted,omitempty"`
	// Unless Watch is 0, reports list the changes among its busy boxes. A new value starts over with all of them.
	Watch uint64 `json:"watch,omitempty"`
}

// Follow takes a directive, which it may keep. It reports whether that was new, and for this census.
func (c *Census) Follow(d *Directive) bool {
	if d.Boot != c.config.Boot || d.Run < c.run || d.Run == c.run && d.Version <= c.version || len(d.Orders) > wire.MaxOrders {
		return false
	}
	if d.Run != c.run {
		c.run, c.step = d.Run, 0
		c.renewSelections(d.Serial)
	}
	c.version, c.serial, c.grace, c.held = d.Version, d.Serial, d.Grace, d.Hold
	if d.Pace.Interval > 0 {
		c.pace = d.Pace
	}
	if d.Census != c.id {
		c.startCount(d)
	} else if c.serve(d.Shards) {
		c.recount(d.Grace)
	}
	c.followOrders(d.Orders)
	if in := c.find(d.Step.Instance); in != nil && d.Step.ID != c.step {
		c.step, c.answer = d.Step.ID, c.take(in, d.Step)
	}
	return true
}

func (c *Census) startCount(d *Directive) {
	for _, e := range slices.Backward(c.boxes) {
		c.Forget(e.id)
	}
	c.serve(d.Shards)
	c.boxes, c.index = make([]entry, 0, d.Expected), newIndex(d.Expected)
	c.id, c.expected, c.counted, c.roundsLeft = d.Census, d.Expected, false, 0
	c.growth = delayed[progress]{age: settleWindow}
	c.countUntil = c.now.Add(max(c.wantedPace(0).Window, c.pace.Window) + d.Grace)
}

// serve sets the shards, forgets the boxes of others, and reports whether any shard is new.
func (c *Census) serve(ranges []box.Shards) (gained bool) {
	lost := false
	for shard, served := range c.serves {
		c.serves[shard] = slices.ContainsFunc(ranges, func(s box.Shards) bool { return s.Has(shard) })
		gained, lost = gained || c.serves[shard] && !served, lost || served && !c.serves[shard]
	}
	for i := len(c.boxes) - 1; lost && i >= 0; i-- {
		if id := c.boxes[i].id; !c.Serves(id) {
			c.Forget(id)
		}
	}
	return gained
}
