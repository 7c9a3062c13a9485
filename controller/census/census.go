// Package census counts boxes from their heartbeats, and works out the bounds that
// give each instance exactly its size. It reads no clock and opens no socket, and is
// not safe for concurrent use.
//
// A box has a fixed random ticket for each instance. To add k boxes, the census airs
// the bound that has exactly k eligible boxes below it. These invariants keep that exact:
//
//   - A box is a member of at most one instance, and selected by at most one.
//   - A box that a wakeup selects counts toward the size before it reports.
//   - No box is selected unless the census is complete: not during a count, not while
//     the audience grows, and not while heartbeats wait unread.
//   - Instances select oldest first, which is the order in which a box reads wakeups.
//   - Every total is the sum over the entries, because only setState changes an entry's part in them.
//   - Serials only rise, and an order's generation rises whenever a bound changes.
//
// It is not a stable API, and may change in any release.
package census

import (
	"cmp"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// TickEvery is how often a driver calls [Census.Tick].
	TickEvery = 20 * time.Millisecond
	// ReconnectGrace is how long boxes have, after a restart or an outage, before any is
	// replaced. It covers slow start, and a few attempts to connect.
	ReconnectGrace = 7 * time.Second
)

// Config sets up a [Census].
type Config struct {
	HeartbeatRate float64       // of the whole audience, per second
	Audience      int           // boxes that will report without slow start
	Grace         time.Duration // how much longer than their window the first count takes
	Serial        uint64        // the last one that was signed

	// Reset sends a direct reset.
	Reset func(box.ID, wire.Reset)
}

// Census holds the audience and the instances.
type Census struct {
	config   Config
	observer func(box.Change)
	now      time.Time

	boxes      []entry
	index      index
	profiles   profiles
	emulated   int
	byState    [box.Paused + 1]int
	heartbeats int64
	noSignal   int
	crowd      crowd
	clock      censusClock
	backlog    backlog

	instances []*instance // the oldest first
	slots     [wire.MaxOrders + 1]*instance

	pace        wire.Pace
	reportsDue  int  // reports that the pace allows for
	counted     bool // the first count is over
	countUntil  time.Time
	roundsLeft  float64 // of heartbeats that the count needs after countUntil
	growth      delayed[progress]
	serials     delayed[uint64]
	serial      uint64
	firstSerial uint64 // tells boxes that a count from nothing has begun

	needsPlan      bool // boxes have changed in a way that the bounds did not ask for
	nextPlan       time.Time
	controlChanged bool // the control file is out of date
	ranks          []wire.Rank
}

// New returns a census that has heard no box.
func New(now time.Time, config Config) *Census {
	c := &Census{
		config:         config,
		now:            now,
		boxes:          make([]entry, 0, config.Audience),
		index:          newIndex(config.Audience),
		profiles:       profiles{index: map[string]uint32{}},
		backlog:        backlog{rateShare: 1, heard: delayed[int64]{age: overloadWindow}},
		crowd:          crowd{seen: map[box.ID]bool{}, openedAt: now},
		growth:         delayed[progress]{age: settleWindow},
		serials:        delayed[uint64]{age: airLatency},
		serial:         config.Serial,
		controlChanged: true,
	}
	c.adjustPace()
	c.countUntil = now.Add(c.pace.Window + config.Grace)
	return c
}

// Observe has every later change of the census reported. Nil stops that.
func (c *Census) Observe(observer func(box.Change)) { c.observer = observer }

// Recount wakes and expires no box until all have had grace, and then a round of
// heartbeats, to report. Call it after an outage of the direct channel.
func (c *Census) Recount(grace time.Duration) {
	const longestRound = 1.15
	c.extendCount(grace)
	c.roundsLeft = longestRound
}

func (c *Census) extendCount(grace time.Duration) {
	if until := c.now.Add(grace); until.After(c.countUntil) {
		c.countUntil = until
	}
}

func (c *Census) counting() bool { return !c.now.After(c.countUntil) || c.roundsLeft > 0 }

// count advances the count that is under way or, without one, the clock by which boxes expire.
func (c *Census) count(gap time.Duration) {
	c.crowd.sample(c.now, c.caughtUp() && c.roundsLeft <= 0)
	switch {
	case !c.counting():
		c.clock.advance(gap, c.pace.Interval, c.heartbeats, len(c.boxes))
	case c.crowd.estimate().reconnects > c.admissionRate()/4: // members are among those still to come
		c.extendCount(sampleEvery)
	case c.now.After(c.countUntil):
		c.roundsLeft -= float64(gap) / float64(c.pace.Interval)
	}
}

// Tick moves time on. It returns the next control file, without the station's
// own fields, whenever that differs from the last.
func (c *Census) Tick(now time.Time) *wire.Control {
	gap := now.Sub(c.now)
	c.now = now
	c.checkBacklog(gap)
	c.count(gap)
	c.expireBoxes()
	c.expireInstances()
	c.growth.record(now, progress{len(c.boxes) - c.noSignal, c.heartbeats})
	c.serials.record(now, c.serial)

	serial := max(c.serial+1, uint64(now.UnixMilli()))
	c.plan(serial)
	c.adjustPace()
	if !c.controlChanged {
		return nil
	}
	c.controlChanged, c.serial, c.firstSerial = false, serial, cmp.Or(c.firstSerial, serial)
	control := &wire.Control{Serial: serial, Census: c.firstSerial, Pace: c.pace}
	for _, in := range c.instances {
		control.Orders = append(control.Orders, in.orderAt(now))
	}
	return control
}

// Republish makes the next tick return a control file.
func (c *Census) Republish() { c.controlChanged = true }
