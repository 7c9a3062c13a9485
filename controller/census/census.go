// Package census counts one cell's boxes from their heartbeats. It follows the centre's
// [Directive], and answers with a [Report] whose size does not grow with the audience. It
// reads no clock and opens no socket, and is not safe for concurrent use.
//
// Invariants:
//
//   - A box is a member of at most one instance, and selected by at most one.
//   - A box that a wakeup selects counts toward the size before it reports.
//   - Every total is the sum over the entries, because only setState changes an entry's part in them.
//   - It holds only boxes of its own shards, and guests.
//
// It is not a stable API, and may change in any release.
package census

import (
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
	// AirLatency is how long a box may take to hear a control file, before it counts as having no signal.
	AirLatency = 5 * time.Second

	// Boxes that first report while a wakeup is on its way answer it uncounted. So
	// nobody is woken while the audience grows by more than this share per window.
	settleGrowth = 0.02
	settleWindow = 500 * time.Millisecond
	// With a long interval the audience grows more slowly than that even during the first
	// count. So nobody is woken either while this share of the heartbeats come from new boxes.
	settleNewcomers = 0.25

	// FewBoxes are too few to tell anything about the audience.
	FewBoxes = 100
)

// Config sets up a [Census].
type Config struct {
	HeartbeatRate float64  // of its boxes together, per second
	Boot          uint64   // tells this census from an earlier one of the same cell
	Addresses     []string // at which its boxes connect

	// Reset sends a direct reset.
	Reset func(box.ID, wire.Reset)
	// Guest, if set, reports whether a box belongs here whatever its shard.
	Guest func(box.ID) bool
}

// Census holds a cell's audience, and its part of each instance.
type Census struct {
	config    Config
	observers []*observer
	now       time.Time

	// From the last directive.
	run, version, id, step uint64
	serial                 uint64
	serves                 [box.ShardCount]bool
	expected               int
	grace                  time.Duration
	held                   bool
	pace                   wire.Pace

	boxes      []entry
	index      index
	profiles   profiles
	emulated   int
	byState    [box.Paused + 1]int
	channels   []Channel
	heartbeats int64
	noSignal   int
	crowd      crowd
	clock      censusClock
	backlog    backlog

	instances []*instance
	slots     [wire.MaxOrders + 1]*instance

	reportsDue int  // reports of boxes that the pace allows for
	counted    bool // the first count is over
	countUntil time.Time
	roundsLeft float64 // of heartbeats that the count needs after countUntil
	growth     delayed[progress]
	serials    delayed[uint64]

	changes uint64 // of boxes, that the bounds did not ask for
	answer  *Answer
	last    lastReport
}

// New returns a census that serves no shard yet.
func New(now time.Time, config Config) *Census {
	return &Census{
		config:   config,
		now:      now,
		pace:     wire.Pace{Interval: minInterval},
		index:    newIndex(0),
		profiles: profiles{index: map[string]uint32{}},
		backlog:  backlog{rateShare: 1, heard: delayed[int64]{age: overloadWindow}},
		crowd:    crowd{seen: map[box.ID]bool{}, openedAt: now},
		growth:   delayed[progress]{age: settleWindow},
		serials:  delayed[uint64]{age: AirLatency},
	}
}

// recount wakes and expires no box until all have had grace, and then a round of
// heartbeats, to report.
func (c *Census) recount(grace time.Duration) {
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

// progress is how much the census had heard at some time.
type progress struct {
	boxes      int // that hear the broadcast
	heartbeats int64
}

func (c *Census) settled() bool {
	grown, heard := float64(len(c.boxes)-c.noSignal-c.growth.past.boxes), float64(c.heartbeats-c.growth.past.heartbeats)
	return !c.counting() && grown <= settleGrowth*float64(len(c.boxes)) && grown <= max(settleNewcomers*heard, FewBoxes)
}

// Tick moves time on.
func (c *Census) Tick(now time.Time) {
	gap := now.Sub(c.now)
	c.now = now
	c.checkBacklog(gap)
	if c.held && c.counting() {
		c.extendCount(c.pace.Window + c.grace)
	}
	c.count(gap)
	if !c.counted && c.expected > 0 && c.emulated == c.expected && len(c.boxes) == c.expected && c.grace == 0 {
		// All have reported, so there is nobody to wait for.
		c.countUntil, c.growth = time.Time{}, delayed[progress]{age: settleWindow, past: progress{len(c.boxes), c.heartbeats}}
	}
	c.expireBoxes()
	c.growth.record(now, progress{len(c.boxes) - c.noSignal, c.heartbeats})
	c.serials.record(now, c.serial)
	for _, in := range c.instances {
		if !in.reselectAt.IsZero() && now.After(in.reselectAt) && c.caughtUp() {
			c.cancelSelections(in)
		}
	}
}
