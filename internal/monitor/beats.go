package monitor

import (
	"math"
	"time"

	"github.com/oddci/oddci/internal/wire"
)

const (
	jitter = 0.05 // of the interval, either way

	// A tick stops after this many heartbeats, so that its caller can serve the tuner.
	beatsPerTick = 2048
	// Between scans a large group rests for this long per box, many times what a scan costs.
	restPerBox = 40 * time.Nanosecond
	// Lifetimes are checked at least this often.
	longestRest = time.Second
)

// millis counts from the group's start. It wraps, so only differences mean anything.
type millis uint32

func (t millis) before(u millis) bool { return int32(t-u) < 0 }

func (g *Group) after(d time.Duration) millis { return millis((g.now.Sub(g.epoch) + d).Milliseconds()) }

// Tick sends the heartbeats that are due, and returns how long the next can wait.
// Any other call may shorten that wait.
func (g *Group) Tick(now time.Time) time.Duration {
	if g.now = now; g.control == nil {
		return longestRest
	}
	if g.cursor == 0 {
		g.expireOrders()
		g.soonest = g.after(longestRest)
	}
	present, sent := g.after(0), 0
	g.hurryReports(present)
	for i := g.cursor; i < len(g.due); i++ {
		if !present.before(g.due[i]) {
			if sent++; sent > beatsPerTick {
				g.cursor = i
				return 0
			}
			g.beat(i)
		} else if g.due[i].before(g.soonest) {
			g.soonest = g.due[i]
		}
	}
	g.cursor = 0
	return max(time.Duration(int32(g.soonest-present))*time.Millisecond, time.Duration(len(g.due))*restPerBox)
}

// hurryReports sends due reports ahead of the scan. On a machine that cannot keep a large
// group's pace, they would wait behind every routine heartbeat, as no real box's do.
func (g *Group) hurryReports(present millis) {
	for range min(len(g.reporting), beatsPerTick) {
		i := g.reporting[0]
		switch g.reporting = g.reporting[1:]; {
		case !g.monitors[i].unreported:
		case present.before(g.due[i]):
			g.reporting = append(g.reporting, i)
		default:
			g.beat(int(i))
		}
	}
	if len(g.reporting) == 0 {
		g.reporting = nil
	}
}

func (g *Group) beat(i int) {
	m := &g.monitors[i]
	if m.standing == announced {
		m.standing = counted
		g.decide(i)
	}
	g.schedule(i, g.after(g.share(g.control.Pace.Interval, 1-jitter, 1+jitter)))
	if m.standing == off {
		return
	}
	m.sequence++
	m.unreported = false
	heartbeat := wire.Heartbeat{
		Boot: m.boot, Sequence: m.sequence, Serial: g.control.Serial,
		State: m.state, Instance: m.instance, Generation: m.generation,
		Attributes: g.models[m.model].encoded,
	}
	g.message = heartbeat.Append(g.message[:0])
	if g.config.Beat(m.id, g.message) && m.standing == unheard {
		m.standing = announced
	}
}

// announce picks the time of a box's first heartbeat, anywhere in one interval.
func (g *Group) announce(i int) {
	if g.control != nil {
		g.schedule(i, g.after(g.share(g.control.Pace.Interval, 0, 1)))
	}
}

// report brings the next heartbeat forward after a change, but only once: drawing
// again for a second change would crowd the reports toward the start of the spread.
func (g *Group) report(i int) {
	m := &g.monitors[i]
	if g.control == nil || m.unreported || m.standing != counted {
		return
	}
	m.unreported, g.reporting = true, append(g.reporting, int32(i))
	if pace := g.control.Pace; pace.Spread < pace.Interval {
		if at := g.after(g.share(pace.Spread, 0, 1)); at.before(g.due[i]) {
			g.schedule(i, at)
		}
	}
}

// stretch applies a new interval to the routine heartbeats that are already planned.
func (g *Group) stretch(factor float64) {
	present := g.after(0)
	for i := 0; i < len(g.due) && factor != 1; i++ {
		if present.before(g.due[i]) && !g.monitors[i].unreported {
			g.schedule(i, present+millis(math.Round(float64(g.due[i]-present)*factor)))
		}
	}
}

func (g *Group) schedule(i int, at millis) {
	if g.due[i] = at; at.before(g.soonest) {
		g.soonest = at
	}
}

// share draws a part of d, between the shares from and to.
func (g *Group) share(d time.Duration, from, to float64) time.Duration {
	return time.Duration(float64(d) * (from + (to-from)*g.config.Rand.Float64()))
}
