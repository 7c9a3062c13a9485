package centre

import (
	"cmp"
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
	// Lease is how long a silent cell keeps its shards, and its boxes their places.
	Lease = 10 * time.Second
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
	silence     time.Duration
	overdue     time.Duration // the part of the silence that counts against its lease
	answer      *census.Answer
	recountFrom uint64 // the version from which it has its present shards
	watchFrom   uint64 // the version at which it was last asked for all members

	sent   uint64 // a version
	sentAt time.Time
}

// active reports whether the cell has boxes to answer for. The centre's own may always have guests.
func (cl *cell) active() bool { return cl.own || len(cl.serves) > 0 }

// current reports whether its last report is about the boxes that it has now.
func (cl *cell) current() bool { return cl.active() && cl.report.Census == cl.Census }

func (cl *cell) heard() bool { return cl.silence < silentAfter }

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
		if cl != nil && cl.heard() {
			return errors.New("another process is this cell: this one takes over if that falls silent")
		}
		if err := c.checkRoomFor(shards, report.Addresses); err != nil {
			return err
		}
		if cl == nil {
			cl = &cell{Record: Record{Shards: shards}}
			c.cells = append(c.cells, cl)
		}
		cl.Boot, cl.Addresses, cl.report = report.Boot, report.Addresses, census.Report{}
		cl.Lost, cl.serves = true, nil // so it starts like one that returns
	}
	if cl.report.Boot == 0 && report.Census != cl.Census { // an earlier centre stopped before it had committed that count
		cl.Lost, cl.serves = true, nil
	}
	cl.silence, cl.overdue = 0, 0
	if report.Version > c.version { // an earlier centre had a faster clock
		c.version = report.Version + 1
	}
	if cl.Lost {
		cl.Lost = false
		c.route(true)
	}
	c.absorb(cl, report)
	c.advancePlan()
	return nil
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

// expireCells takes the shards from cells whose lease has run out. It runs only while some
// other cell could replace their boxes, so a general silence drops nobody.
func (c *Centre) expireCells(gap time.Duration, unlinked bool) {
	replaceable := !unlinked && slices.ContainsFunc(c.cells, func(cl *cell) bool {
		return cl.Shards.Len() > 0 && !cl.Drained && !cl.Lost && cl.heard()
	})
	for _, cl := range c.cells[1:] {
		cl.silence += gap
		if cl.overdue += gap; !replaceable {
			cl.overdue = 0
		}
		if cl.overdue > Lease && !cl.Lost {
			cl.Lost = true
			c.route(true)
		}
	}
}

// route gives each shard to the narrowest cell that has it and can serve. So a new cell takes
// its shards from a wider one, which gets them back when that is drained or lost.
func (c *Centre) route(recount bool) {
	c.routes = [box.ShardCount]*cell{}
	widestFirst := slices.SortedStableFunc(slices.Values(c.cells), func(a, b *cell) int { return cmp.Compare(b.Shards.Len(), a.Shards.Len()) })
	for _, cl := range widestFirst {
		for shard := cl.Shards.First; shard < cl.Shards.End && !cl.Drained && !cl.Lost; shard++ {
			c.routes[shard] = cl
		}
	}
	serves := map[*cell][]box.Shards{}
	for shards, cl := range c.runs {
		serves[cl] = append(serves[cl], shards)
	}
	c.version++
	for _, cl := range c.cells {
		if slices.Equal(cl.serves, serves[cl]) {
			continue
		}
		if !cl.active() && recount { // what it has heard meanwhile is out of date
			cl.Census = max(c.upcomingSerial(), cl.Census+1)
		}
		cl.serves, cl.recountFrom, cl.watchFrom = serves[cl], c.version, c.version
		if !cl.active() {
			c.dropMembers(cl)
		}
	}
	c.plan, c.step, c.summed, c.needsPlan = nil, census.Step{}, false, true
	c.Republish()
	c.config.Routed(c.currentRoutes())
}

// runs yields each range of shards that one cell serves, or none.
func (c *Centre) runs(yield func(box.Shards, *cell) bool) {
	for first, end := 0, 1; first < box.ShardCount; end++ {
		if end == box.ShardCount || c.routes[end] != c.routes[first] {
			if !yield(box.Shards{First: first, End: end}, c.routes[first]) {
				return
			}
			first = end
		}
	}
}

func (c *Centre) directory() (listed []wire.Cell) {
	for shards, cl := range c.runs {
		if cl == nil {
			listed = append(listed, wire.Cell{Shards: shards})
		} else if !cl.own {
			listed = append(listed, wire.Cell{Shards: shards, Census: cl.Census, Addresses: cl.Addresses})
		}
	}
	return listed
}

// Route is who serves a shard. In the zero value, nobody does.
type Route struct {
	Own  bool       // the centre's own cell
	Cell box.Shards // or this one
}

// Routes has each shard's.
type Routes [box.ShardCount]Route

func (c *Centre) currentRoutes() *Routes {
	var routes Routes
	for shard, cl := range c.routes {
		if cl != nil && cl.own {
			routes[shard].Own = true
		} else if cl != nil {
			routes[shard].Cell = cl.Shards
		}
	}
	return &routes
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
	c.route(true)
	return nil
}

// Remove drains a cell and forgets it.
func (c *Centre) Remove(shards box.Shards) error {
	err := c.Drain(shards, true)
	c.direct()
	c.cells = slices.DeleteFunc(c.cells, func(cl *cell) bool { return !cl.own && cl.Shards == shards })
	return err
}
