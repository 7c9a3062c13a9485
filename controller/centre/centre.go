// Package centre sizes instances over the censuses of all cells, and decides what the control
// file says. Its work and memory follow the number of cells, and not of boxes. It reads no clock
// and opens no socket, and is not safe for concurrent use.
//
// A box has a fixed random ticket for each instance. To add k boxes, the centre airs
// the bound that has exactly k eligible boxes below it. These invariants keep that exact:
//
//   - A shard is served by at most one cell. While none serves it, its boxes are in no instance.
//   - No box is selected unless every cell that serves a shard is heard, and its census is
//     complete: not during a count, not while its audience grows, and not while heartbeats wait unread.
//   - Instances select oldest first, which is the order in which a box reads wakeups.
//   - Serials only rise, and an order's generation rises whenever a bound changes.
//
// It is not a stable API, and may change in any release.
package centre

import (
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// A longer gap between two ticks is the centre's own stall, and no fault of a cell.
	longestGap = 500 * time.Millisecond
	// A control file waits this long for the bounds that are being worked out.
	holdForPlan = time.Second
	// Only a new serial shows which boxes still hear their channel.
	probeEvery = 10 * time.Second
	// After the centre's restart a cell has this much longer to report, before a second process may take its place.
	relinkWithin = 2 * time.Second
)

// Config sets up a [Centre].
type Config struct {
	Census   census.Config // of the cell in its own process
	Shards   box.Shards    // that this cell serves where no other does
	Audience int           // boxes that will report without slow start
	Remote   bool          // boxes are outside this process, so they need time to reconnect
	Probe    bool          // air a new serial now and then, even if nothing has changed

	Serial uint64   // the last one that was signed
	Cells  []Record // as they were last committed

	// Send takes a directive to another cell. It may lose it.
	Send func(cell box.Shards, d *census.Directive)
	// Routed is told who serves each shard, at the start and after each change.
	Routed func(*Routes)
	// Member is told of each change among the busy boxes of a watched instance.
	Member func(instance uuid.UUID, change box.MemberChange)
}

// Centre holds the instances, and the sums of each cell.
type Centre struct {
	// Own is the census of the cell in this process, which hears its heartbeats directly.
	Own *census.Census

	config Config
	now    time.Time

	cells   []*cell // its own first
	routes  [box.ShardCount]*cell
	run     uint64 // of the directives; other cells get none before a control file is on air
	version uint64
	// The version of the last change of routes, and of those in the last control file and on air.
	routesVersion, signedRoutes, airedRoutes uint64

	instances  []*instance // the oldest first
	attributes map[string]*box.Attributes
	totals     census.Totals
	summed     bool // the totals and the instances' counts are up to date
	heartbeats int64

	plan      *plan // under way
	step      census.Step
	needsPlan bool
	nextPlan  time.Time

	pace           wire.Pace
	serial         uint64
	nextSerial     uint64 // as cells have been told
	airedAt        time.Time
	controlChanged bool // the control file is out of date
	commitDue      bool // and cannot wait for a plan
}

// New returns a centre that has heard no box.
func New(now time.Time, config Config) *Centre {
	c := &Centre{
		Own: census.New(now, config.Census), config: config, now: now, serial: config.Serial,
		attributes: map[string]*box.Attributes{}, controlChanged: true,
	}
	c.version = c.upcomingSerial()
	c.cells = []*cell{{Record: Record{Shards: config.Shards, Boot: config.Census.Boot, Census: c.version}, own: true}}
	for _, record := range config.Cells {
		c.cells = append(c.cells, &cell{Record: record, silence: -relinkWithin, lostAt: c.version, recountFrom: c.version})
	}
	serves := c.assignShards()
	for _, cl := range c.cells {
		cl.serves = serves[cl]
	}
	return c
}

// upcomingSerial returns a serial above the last, which the next control file will at least have.
func (c *Centre) upcomingSerial() uint64 {
	c.nextSerial = max(c.nextSerial, c.serial+1, uint64(c.now.UnixMilli()))
	return c.nextSerial
}

// Tick moves time on. It returns the next control file, without the station's
// own fields, whenever that differs from the last. While unlinked, no other cell can be heard.
func (c *Centre) Tick(now time.Time, unlinked bool) *wire.Control {
	gap := min(now.Sub(c.now), longestGap)
	c.now = now
	c.Own.Tick(now)
	c.expireCells(gap, unlinked)
	c.Refresh()
	c.expireInstances()
	c.planBounds(gap)
	control := c.nextControl()
	c.direct()
	return control
}

// Republish makes the next tick return a control file.
func (c *Centre) Republish() { c.controlChanged, c.commitDue = true, true }

func (c *Centre) nextControl() *wire.Control {
	c.sum()
	pace := c.totals.Pace
	// The pace follows the audience, but changes the control file only for a large step.
	c.controlChanged = c.controlChanged || !near(pace.Interval, c.pace.Interval, 0.75) || !near(pace.Window, c.pace.Window, 0.9) ||
		!near(pace.Rejoin, c.pace.Rejoin, 0.5) || pace.Spread > c.pace.Spread*2 || c.config.Probe && c.now.Sub(c.airedAt) >= probeEvery
	if !c.controlChanged || c.plan != nil && !c.commitDue && c.now.Sub(c.plan.started) < holdForPlan {
		return nil
	}
	if c.plan != nil {
		c.withdrawUnplanned()
	}
	c.serial, c.pace, c.airedAt, c.signedRoutes = c.upcomingSerial(), pace, c.now, c.routesVersion
	c.controlChanged, c.commitDue = false, false
	c.version++
	control := &wire.Control{Serial: c.serial, Census: c.cells[0].Census, Pace: pace, Cells: c.directory()}
	for _, in := range c.instances {
		control.Orders = append(control.Orders, in.orderAt(c.now))
	}
	return control
}

// near reports whether wanted lies between a share of aired and a tenth above it.
func near(wanted, aired time.Duration, share float64) bool {
	return float64(wanted) >= share*float64(aired) && wanted <= aired*11/10
}
