package monitor

import (
	"math"
	"time"

	"github.com/oddci/oddci/internal/wire"
)

const (
	jitter = 0.05 // of the interval, either way
	// Reports and first heartbeats come in bursts. So that a burst does not recur, the routine
	// heartbeat after one is drawn from soonestRoutine to 1+soonestRoutine intervals later.
	soonestRoutine = 0.15
	// A station whose wakeup selects a box airs a new control file. Without one, the box waits this long.
	countedAfter = 5 * time.Second

	// A tick stops after this many heartbeats, so that its caller can serve the tuner.
	beatsPerTick = 2048
	// Between scans a large group sleeps for this long per box, many times what a scan costs.
	sleepPerBox = 40 * time.Nanosecond
	// Lifetimes are checked at least this often.
	longestSleep = time.Second
)

// millis counts from the group's start. It wraps, so only differences mean anything.
type millis uint32

func (t millis) before(u millis) bool { return int32(t-u) < 0 }

func (g *Group) after(d time.Duration) millis { return millis((g.now.Sub(g.epoch) + d).Milliseconds()) }

// Tick sends the heartbeats that are due, and returns how long the next can wait.
// Any other call may shorten that wait.
func (g *Group) Tick(now time.Time) time.Duration {
	g.now = now
	if g.control == nil {
		return longestSleep
	}
	if g.cursor == 0 {
		g.expireOrders()
		g.reserveForMembers()
		g.soonest = g.after(longestSleep)
	}
	present, sent := g.after(0), 0
	for i := g.cursor; i < len(g.due); i++ {
		if !present.before(g.due[i]) {
			sent++
			if sent > beatsPerTick {
				g.cursor = i
				return 0
			}
			g.beat(i, false)
		} else if g.due[i].before(g.soonest) {
			g.soonest = g.due[i]
		}
	}
	g.cursor = 0
	return max(time.Duration(int32(g.soonest-present))*time.Millisecond, time.Duration(len(g.due))*sleepPerBox)
}

func (g *Group) beat(i int, dialed bool) {
	m, pace, present := &g.monitors[i], g.control.Pace, g.after(0)
	if m.censusState == announced && (pace.Start == 0 || !present.before(m.since+millis(countedAfter.Milliseconds()))) {
		m.censusState = counted
		g.decide(i)
	}
	if m.censusState == waiting && !dialed {
		m.window = millis(g.slowStartOf(m, pace, g.due[i]).window)
	}
	from, to := 1-jitter, 1+jitter
	if m.censusState < announced || m.unreported {
		from, to = soonestRoutine, 1+soonestRoutine
	}
	g.schedule(i, g.after(g.randomPart(pace.Interval, from, to)))
	if m.censusState == off {
		return
	}
	m.unreported = false
	heartbeat := wire.Heartbeat{
		Boot: m.boot, Sequence: m.sequence + 1, Serial: g.control.Serial, Channel: g.control.Channel,
		State: m.state, Instance: m.instance, Generation: m.generation, Attributes: g.models[m.model].encoded,
		Uncounted: m.censusState != counted, Dialed: dialed, Window: time.Duration(m.window) * time.Millisecond,
	}
	g.message = heartbeat.Append(g.message[:0])
	sent := g.config.Beat(m.id, g.message)
	switch {
	case sent:
		m.sequence, m.window = m.sequence+1, 0
		if m.censusState < announced {
			m.censusState, m.since = announced, present
		}
	case m.censusState == waiting && g.startsSlowly(pace):
		g.scheduleFirstBeat(i)
	default:
		m.censusState = unheard
	}
}

// report brings the next heartbeat forward after a change, but only once: drawing
// again for a second change would crowd the reports toward the start of the spread.
func (g *Group) report(i int) {
	m := &g.monitors[i]
	if g.control == nil || m.unreported || m.censusState < announced {
		return
	}
	m.unreported = true
	if pace := g.control.Pace; pace.Spread < pace.Interval {
		if at := g.after(g.randomPart(pace.Spread, 0, 1)); at.before(g.due[i]) {
			g.schedule(i, at)
		}
	}
}

// changePace applies a new pace to the heartbeats that are already planned.
func (g *Group) changePace(from, to wire.Pace) {
	present, factor := g.after(0), float64(to.Interval)/float64(from.Interval)
	var change *floorChange
	for i := 0; i < len(g.due) && (factor != 1 || to.Window != from.Window); i++ {
		switch m := &g.monitors[i]; {
		case !present.before(g.due[i]) || m.unreported:
		case m.censusState != waiting:
			g.schedule(i, present+millis(math.Round(float64(g.due[i]-present)*factor)))
		case to.Window != from.Window:
			if change == nil || change.since != m.since { // a crowd shares one
				change = g.changeFloor(m, from, to, present)
			}
			g.rescheduleFirstBeat(i, change, present)
		}
	}
}

func (g *Group) schedule(i int, at millis) {
	g.due[i] = at
	if at.before(g.soonest) {
		g.soonest = at
	}
}

// randomPart returns a random duration between from × d and to × d.
func (g *Group) randomPart(d time.Duration, from, to float64) time.Duration {
	return time.Duration(float64(d) * (from + (to-from)*g.config.Rand.Float64()))
}
