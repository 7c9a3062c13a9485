package centre

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// Nobody is woken while a cell has been silent this long.
	silentAfter = 3 * census.ReportEvery
	// Lease is how long a cell that follows no directive keeps its shards, and its boxes their places.
	Lease = 10 * time.Second
	// Each count holds up all wakeups. So a cell that restarts this often without finishing one is lost for a while.
	maxRestarts  = 4
	restartPause = 30 * time.Second
	// maxDirectory bounds the cells' addresses on air, which repeat twice a second.
	maxDirectory = 8 << 10
)

// ErrNoCell marks shards that are no cell's.
var ErrNoCell = errors.New("no such cell")

// Record is what is stored of a cell. Its shards are its name.
type Record struct {
	Shards    box.Shards `json:"shards"`
	Addresses []string   `json:"addresses"`
	Boot      uint64     `json:"boot"`
	Census    uint64     `json:"census"`
	Pace      wire.Pace  `json:"pace"` // that it last asked for, which holds until it is heard again
	Drained   bool       `json:"drained,omitempty"`
	Lost      bool       `json:"lost,omitempty"`
}

type cell struct {
	Record
	own    bool
	serves []box.Shards

	report      census.Report // the last
	answer      *census.Answer
	recountFrom uint64 // the version from which it has its present shards
	watchFrom   uint64 // the version at which it was last asked for all members
	held        bool   // those shards are not on air yet

	silence  time.Duration
	overdue  time.Duration // the part of its lease that has passed
	restarts int           // since it last finished a count

	// Once it is lost, its shards are closed for a while. It returns when it follows a later directive.
	closing   time.Duration
	lostAt    uint64 // a version
	notBefore time.Time

	sent   uint64 // a version
	sentAt time.Time
}

// active reports whether the cell has boxes to answer for. The centre's own may always have guests.
func (cl *cell) active() bool { return cl.own || len(cl.serves) > 0 }

// current reports whether its last report is about the boxes that it has now.
func (cl *cell) current() bool { return cl.active() && cl.report.Census == cl.Census }

func (cl *cell) heard() bool { return cl.own || cl.report.Boot != 0 && cl.silence < silentAfter }

func (cl *cell) settled() bool {
	return cl.heard() && cl.current() && cl.report.Version >= cl.recountFrom && cl.report.Settled
}

func (c *Centre) findCell(shards box.Shards) *cell {
	for _, cl := range c.cells[1:] {
		if cl.Shards == shards {
			return cl
		}
	}
	return nil
}

// Hear takes another cell's report, which it keeps. The first makes the cell known.
func (c *Centre) Hear(shards box.Shards, report *census.Report) error {
	cl := c.findCell(shards)
	if cl == nil || cl.Boot != report.Boot {
		if cl != nil && cl.silence < silentAfter {
			return errors.New("another process is this cell: this one takes over if that falls silent")
		}
		if err := c.checkRoomFor(shards, report.Addresses); err != nil {
			return err
		}
		if cl == nil {
			cl = &cell{Record: Record{Shards: shards, Lost: true}}
			c.cells = append(c.cells, cl)
		}
		c.restart(cl, report)
	} else if cl.report.Boot == 0 && report.Census != cl.Census { // an earlier centre stopped before it had committed that count
		cl.Census = max(cl.Census, report.Census)
		c.restart(cl, report)
	}
	if report.Run != c.run { // its versions are an earlier centre's
		report.Version, report.Answer = 0, nil
	}
	cl.silence = 0
	if report.Version >= cl.sent || report.Version > cl.report.Version {
		cl.overdue = 0
	}
	if cl.Lost && report.Version >= cl.lostAt && !c.now.Before(cl.notBefore) {
		cl.Lost, cl.closing, cl.restarts = false, 0, 0
		c.route()
	}
	c.absorb(cl, report)
	if cl.settled() {
		cl.restarts = 0
	}
	c.advancePlan()
	return nil
}

// restart takes a cell whose census has nothing in it that the centre can use.
func (c *Centre) restart(cl *cell, report *census.Report) {
	cl.Boot, cl.Addresses, cl.report, cl.sent = report.Boot, report.Addresses, census.Report{}, 0
	switch cl.restarts++; {
	case cl.Lost:
		cl.lostAt = c.version
	case cl.restarts >= maxRestarts:
		cl.notBefore = c.now.Add(restartPause)
		c.lose(cl)
	case cl.active():
		c.startCount(cl)
		cl.recountFrom, cl.watchFrom, cl.held = c.version, c.version, true
		c.route()
	}
}

// startCount has a cell forget its boxes, and those report again.
func (c *Centre) startCount(cl *cell) {
	c.version++
	cl.Census = max(c.version, cl.Census+1)
}

// lose closes a cell's shards before a wider cell gets them. Its boxes may be unable to reach
// any cell, and would otherwise stay in their instances beside those that replace them.
func (c *Centre) lose(cl *cell) {
	cl.Lost = true
	if cl.active() {
		cl.closing = census.AirLatency
	}
	c.route()
	cl.lostAt = c.version
}

func (c *Centre) checkRoomFor(shards box.Shards, addresses []string) error {
	tooLong := func(address string) bool { return len(address) > wire.MaxAddress }
	if len(addresses) == 0 || len(addresses) > wire.MaxAddresses || slices.ContainsFunc(addresses, tooLong) {
		return fmt.Errorf("a cell needs 1 to %d addresses, of up to %d characters", wire.MaxAddresses, wire.MaxAddress)
	}
	listed := c.directory()
	for i := range listed {
		if listed[i].Shards == shards {
			listed[i].Addresses = nil
		}
	}
	listed = append(listed, wire.Cell{Shards: shards, Addresses: addresses})
	if len(wire.AppendCells(nil, listed)) > maxDirectory {
		return fmt.Errorf("the cells' addresses would take over %d KiB on air: number the servers' names, or give each cell one name for all of them", maxDirectory>>10)
	}
	return nil
}

// expireCells takes the shards from cells whose lease has run out.
func (c *Centre) expireCells(gap time.Duration, unlinked bool) {
	leasesRun := !unlinked && !c.generalSilence()
	for _, cl := range c.cells[1:] {
		cl.silence, cl.overdue = cl.silence+gap, cl.overdue+gap
		switch {
		case cl.closing > 0 && c.airedRoutes == c.routesVersion:
			if cl.closing -= gap; cl.closing <= 0 {
				c.route()
			}
		case !leasesRun || cl.Lost:
			cl.overdue = 0
		case cl.overdue > Lease:
			c.lose(cl)
		}
	}
}

// generalSilence reports whether the fault is likely to be the centre's, or nobody could
// replace a cell's boxes. No cell is lost then.
func (c *Centre) generalSilence() bool {
	silent := 0
	for _, cl := range c.cells[1:] {
		if cl.Drained || cl.Lost {
			continue
		}
		if cl.heard() {
			return false
		}
		silent++
	}
	return silent > 1 || c.config.Shards.Len() == 0
}

// Records returns the other cells, for the store.
func (c *Centre) Records() (records []Record) {
	for _, cl := range c.cells[1:] {
		records = append(records, cl.Record)
	}
	return records
}

// Drain moves a cell's boxes to the next wider cell or, without one, takes them out of
// their instances. With drained false, the cell serves again.
func (c *Centre) Drain(shards box.Shards, drained bool) error {
	cl := c.findCell(shards)
	if cl == nil {
		return ErrNoCell
	}
	cl.Drained = drained
	c.route()
	return nil
}

// Remove drains a cell and forgets it.
func (c *Centre) Remove(shards box.Shards) error {
	err := c.Drain(shards, true)
	c.direct()
	c.cells = slices.DeleteFunc(c.cells, func(cl *cell) bool { return !cl.own && cl.Shards == shards })
	return err
}
