package centre

import (
	"cmp"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// sum adds up the cells' last reports. The pace is the slowest that any cell asks for.
func (c *Centre) sum() {
	// Silence changes this without a report.
	c.totals.Settled = !slices.ContainsFunc(c.cells, func(cl *cell) bool { return cl.active() && !cl.settled() })
	if c.summed {
		return
	}
	t := census.Totals{Settled: c.totals.Settled, CaughtUp: true, Heartbeats: c.heartbeats}
	for _, in := range c.instances {
		in.Counts = census.Counts{}
	}
	for _, cl := range c.cells {
		if p := cl.Pace; cl.active() {
			t.Pace = wire.Pace{
				Interval: longer(t.Pace.Interval, p.Interval), Spread: longer(t.Pace.Spread, p.Spread),
				Start: longer(t.Pace.Start, p.Start), Window: longer(t.Pace.Window, p.Window), Rejoin: longer(t.Pace.Rejoin, p.Rejoin),
			}
		}
		if cl.current() {
			addTotals(&t, &cl.report.Totals)
			c.addParts(cl.report.Parts)
		}
	}
	c.totals, c.summed = t, true
}

func longer(a, b time.Duration) time.Duration { return min(max(a, b), census.LongestWait) }

func addTotals(t, cell *census.Totals) {
	t.Audience, t.Emulated, t.Arriving = t.Audience+cell.Audience, t.Emulated+cell.Emulated, t.Arriving+cell.Arriving
	t.Waiting, t.Dropped, t.Load = t.Waiting+cell.Waiting, t.Dropped+cell.Dropped, max(t.Load, cell.Load)
	t.CaughtUp, t.Behind = t.CaughtUp && cell.CaughtUp, t.Behind || cell.Behind
	for state, boxes := range cell.ByState {
		t.ByState[state] += boxes
	}
	for i, channel := range cell.Channels[:min(len(cell.Channels), wire.MaxChannels)] {
		if i == len(t.Channels) {
			t.Channels = append(t.Channels, census.Channel{})
		}
		t.Channels[i].Boxes += channel.Boxes
		t.Channels[i].NoSignal += channel.NoSignal
	}
}

func (c *Centre) addParts(parts []census.Part) {
	for i, part := range parts {
		var in *instance
		if i < len(c.instances) && c.instances[i].order.Instance == part.Instance { // as it nearly always is
			in = c.instances[i]
		} else if in = c.find(part.Instance); in == nil {
			continue
		}
		in.Counts = census.Counts{
			Selected: in.Selected + part.Selected, Loading: in.Loading + part.Loading, Busy: in.Busy + part.Busy, Leaving: in.Leaving + part.Leaving,
			Suitable: in.Suitable + part.Suitable, Available: in.Available + part.Available,
		}
	}
}

// Totals returns the sums of all cells, with the pace that is on air and the highest load.
func (c *Centre) Totals() census.Totals {
	c.sum()
	t := c.totals
	t.Pace, t.Settled = c.pace, t.Settled && !t.Behind
	return t
}

// Headcount is an instance's order and the counts of its boxes.
type Headcount struct {
	Order wire.Order
	Size  int
	census.Counts
	Released bool
}

// Headcounts lists every instance, the oldest first.
func (c *Centre) Headcounts() []Headcount {
	c.sum()
	counts := make([]Headcount, len(c.instances))
	for i, in := range c.instances {
		counts[i] = Headcount{in.order, in.size, in.Counts, !in.released.IsZero()}
	}
	return counts
}

// Health is how a cell stands.
type Health string

// The healths of a cell.
const (
	Up       Health = "up"
	Counting Health = "counting" // its audience, so no box is woken
	Behind   Health = "behind"   // with its heartbeats, likewise
	Silent   Health = "silent"   // likewise, until it is heard or its lease runs out
	Lost     Health = "lost"     // its lease has run out
	Drained  Health = "drained"
	Spare    Health = "spare" // narrower cells serve all its shards
)

// Healths lists them all.
var Healths = []Health{Up, Counting, Behind, Silent, Lost, Drained, Spare}

// Status is a cell at a glance.
type Status struct {
	Shards        box.Shards   `json:"shards"`
	Centre        bool         `json:"centre,omitempty"` // it is in the centre's own process
	Serves        []box.Shards `json:"serves"`
	Addresses     []string     `json:"addresses"`
	Health        Health       `json:"health"`
	SilentSeconds float64      `json:"silent_seconds"`
	Boxes         int          `json:"boxes"`
	Busy          int          `json:"busy"`
	Load          float64      `json:"load"` // the share of its heartbeat rate that it hears
}

// Name returns the cell's shards, or centre.
func (s Status) Name() string {
	if s.Centre {
		return "centre"
	}
	return s.Shards.String()
}

// Cells describes the centre's own cell, and then the others in the order of their shards.
func (c *Centre) Cells() []Status {
	var all []Status
	for _, cl := range c.cells {
		status := Status{
			Shards: cl.Shards, Centre: cl.own, Serves: append([]box.Shards{}, cl.serves...), Addresses: append([]string{}, cl.Addresses...),
			Health: cl.health(), SilentSeconds: max(cl.silence, 0).Truncate(time.Second).Seconds(),
		}
		if cl.current() {
			status.Boxes, status.Busy, status.Load = cl.report.Audience, cl.report.ByState[box.Busy], cl.report.Load
		}
		all = append(all, status)
	}
	slices.SortFunc(all[1:], func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.Shards.First, b.Shards.First), cmp.Compare(b.Shards.End, a.Shards.End))
	})
	return all
}

func (cl *cell) health() Health {
	switch {
	case cl.Drained:
		return Drained
	case cl.Lost:
		return Lost
	case !cl.heard():
		return Silent
	case !cl.active():
		return Spare
	case cl.current() && cl.report.Behind:
		return Behind
	case !cl.settled():
		return Counting
	}
	return Up
}
