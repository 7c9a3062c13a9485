package monitor

import (
	"math"
	"sort"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Boxes with an interval up to this announce themselves again within it. The station has
// been carrying that rate, and slow start would keep them silent until they were dropped.
const shortInterval = 5 * time.Second

// Reannounce has the boxes of some shards report, and be counted, before they answer another wakeup.
// Call it when the station may have dropped them from its census.
func (g *Group) Reannounce(now time.Time, shards box.Shards) {
	g.now = now
	if g.control == nil {
		return
	}
	interval := g.control.Pace.Interval
	for i, end := g.firstOf(shards.First), g.firstOf(shards.End); i < end; i++ {
		switch m := &g.monitors[i]; {
		case m.censusState == off:
		case m.censusState == waiting || interval > shortInterval && !g.config.Expected:
			g.scheduleFirstBeat(i)
		default:
			m.censusState, m.unreported, m.window = unheard, true, millis(interval.Milliseconds())
			g.schedule(i, g.after(g.randomPart(interval, 0, 1)))
		}
	}
}

// firstOf returns the index of the first box in this shard or a later one.
func (g *Group) firstOf(shard int) int {
	return sort.Search(len(g.monitors), func(i int) bool { return g.monitors[i].id.Shard() >= shard })
}

// Connected has a box report at once over its new connection.
func (g *Group) Connected(now time.Time, i int) {
	if m := &g.monitors[i]; g.control != nil && m.censusState != off {
		g.now, m.censusState = now, min(m.censusState, unheard)
		g.beat(i, true)
	}
}

// scheduleFirstBeat picks the time of a newcomer's first heartbeat.
func (g *Group) scheduleFirstBeat(i int) {
	m := &g.monitors[i]
	m.censusState, m.unreported = waiting, false
	if g.control != nil {
		m.since = g.after(0)
		g.schedule(i, m.since+millis(g.slowStartOf(m, g.control.Pace, m.since).timeOf(g.config.Rand.Float64())))
	}
}

func (g *Group) slowStartOf(m *monitor, pace wire.Pace, at millis) slowStart {
	floor := float64(pace.Window.Milliseconds())
	if !g.startsSlowly(pace) {
		return slowStart{floor, floor}
	}
	return slowStart{max(float64(pace.Start.Milliseconds())*math.Exp(float64(int32(m.since-at))/slowStartTau), floor), floor}
}

func (g *Group) startsSlowly(pace wire.Pace) bool { return pace.Start > 0 && !g.config.Expected }

// floorChange is how a new floor moves the boxes whose slow start began at one time.
type floorChange struct {
	since, nextSince millis
	before, next     slowStart
}

// changeFloor lets the window follow a floor that has fallen no faster than in slow start.
func (g *Group) changeFloor(m *monitor, from, to wire.Pace, present millis) *floorChange {
	floor := float64(to.Window.Milliseconds())
	c := &floorChange{since: m.since, nextSince: m.since, before: g.slowStartOf(m, from, present), next: slowStart{floor, floor}}
	if g.startsSlowly(to) {
		c.next.window = max(c.before.window, floor)
		c.nextSince = present + millis(int32(slowStartTau*math.Log(c.next.window/float64(to.Start.Milliseconds()))))
	}
	return c
}

// rescheduleFirstBeat keeps a waiting box's quantile among the others.
func (g *Group) rescheduleFirstBeat(i int, c *floorChange, present millis) {
	g.monitors[i].since = c.nextSince
	g.schedule(i, present+millis(math.Round(c.next.timeOf(c.before.shareBy(float64(g.due[i]-present))))))
}
