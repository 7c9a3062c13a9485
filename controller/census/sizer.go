// Package census is the controller's passive core: it counts boxes from their
// heartbeats and works out the bounds that give each instance exactly its size.
// It reads no clock and opens no socket, and is not safe for concurrent use.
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
	// TickEvery is how often a driver calls [Sizer.Tick].
	TickEvery = 20 * time.Millisecond
	// ReconnectGrace is how long boxes have, after a restart or an outage, before any is
	// replaced. It covers slow start, and a few attempts to connect.
	ReconnectGrace = 7 * time.Second
)

// Config sets up a [Sizer].
type Config struct {
	HeartbeatRate float64       // of the whole audience, per second
	Audience      int           // boxes that will report without slow start
	Grace         time.Duration // how much longer than their window the first count takes
	Serial        uint64        // the last one that was signed

	// Reset sends a direct reset.
	Reset func(box.ID, wire.Reset)
}

// Sizer holds the census and the instances.
type Sizer struct {
	config   Config
	observer func(box.Change)
	now      time.Time

	boxes      []entry
	index      index
	profiles   profiles
	emulated   int
	byState    [box.Paused + 1]int
	heartbeats int64
	deaf       int
	crowd      crowd
	clock      censusClock
	backlog    backlog

	instances []*instance // the oldest first
	slots     [wire.MaxOrders + 1]*instance

	pace       wire.Pace
	burst      int  // reports that the pace allows for
	counted    bool // the first count is over
	countUntil time.Time
	roundsOwed float64 // of heartbeats, which a count takes after that time
	growth     history[intake]
	serials    history[uint64]
	serial     uint64
	census     uint64 // the first serial

	stale    bool // the census has moved in a way that the bounds did not foresee
	nextPlan time.Time
	changed  bool // the control file is out of date
	ranks    []wire.Rank
}

// New returns a sizer that has heard no box.
func New(now time.Time, config Config) *Sizer {
	s := &Sizer{
		config:   config,
		now:      now,
		boxes:    make([]entry, 0, config.Audience),
		index:    newIndex(config.Audience),
		profiles: profiles{index: map[string]uint32{}},
		backlog:  backlog{eased: 1, heard: history[int64]{age: overloadWindow}},
		crowd:    crowd{seen: map[box.ID]bool{}, openedAt: now},
		growth:   history[intake]{age: settleWindow},
		serials:  history[uint64]{age: airLatency},
		serial:   config.Serial,
		changed:  true,
	}
	s.adjustPace()
	s.countUntil = now.Add(s.pace.Window + config.Grace)
	return s
}

// Observe has every later change of the census reported. Nil stops that.
func (s *Sizer) Observe(observer func(box.Change)) { s.observer = observer }

// Recount wakes and expires no box until all have had grace, and then a round of
// heartbeats, to report. Call it after an outage of the direct channel.
func (s *Sizer) Recount(grace time.Duration) {
	const longestRound = 1.15
	s.extendCount(grace)
	s.roundsOwed = longestRound
}

func (s *Sizer) extendCount(grace time.Duration) {
	if until := s.now.Add(grace); until.After(s.countUntil) {
		s.countUntil = until
	}
}

func (s *Sizer) counting() bool { return !s.now.After(s.countUntil) || s.roundsOwed > 0 }

// count moves on either the count that is under way, or the clock by which boxes expire.
func (s *Sizer) count(gap time.Duration) {
	s.crowd.sample(s.now, s.caughtUp() && s.roundsOwed <= 0)
	switch {
	case !s.counting():
		s.clock.advance(gap, s.pace.Interval, s.heartbeats, len(s.boxes))
	case s.crowd.estimate().reconnects > s.admissionRate()/4: // members are among those still to come
		s.extendCount(sampleEvery)
	case s.now.After(s.countUntil):
		s.roundsOwed -= float64(gap) / float64(s.pace.Interval)
	}
}

// Tick moves time on. It returns the next control file, without the station's
// own fields, whenever that differs from the last.
func (s *Sizer) Tick(now time.Time) *wire.Control {
	gap := now.Sub(s.now)
	s.now = now
	s.ease(gap)
	s.count(gap)
	s.expireBoxes()
	s.expireInstances()
	s.growth.record(now, intake{len(s.boxes) - s.deaf, s.heartbeats})
	s.serials.record(now, s.serial)

	serial := max(s.serial+1, uint64(now.UnixMilli()))
	s.plan(serial)
	s.adjustPace()
	if !s.changed {
		return nil
	}
	s.changed, s.serial, s.census = false, serial, cmp.Or(s.census, serial)
	control := &wire.Control{Serial: serial, Census: s.census, Pace: s.pace}
	for _, in := range s.instances {
		control.Orders = append(control.Orders, in.orderAt(now))
	}
	return control
}

// Republish makes the next tick return a control file.
func (s *Sizer) Republish() { s.changed = true }
