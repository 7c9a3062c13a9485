package tr101290

import (
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// Gaps finds the longest wait for something that should repeat. The zero value counts from time 0.
type Gaps struct {
	last, longest time.Duration
	seen          bool
}

// ExpectFrom returns gaps whose first is counted from the given stream time.
func ExpectFrom(now time.Duration) *Gaps { return &Gaps{last: now} }

// Mark records an occurrence.
func (g *Gaps) Mark(now time.Duration) {
	g.longest, g.last, g.seen = g.longestAt(now), now, true
}

// Last returns the time of the latest occurrence or, without one, that from which it is expected.
func (g *Gaps) Last() time.Duration { return g.last }

// Seen reports whether there has been an occurrence.
func (g *Gaps) Seen() bool { return g.seen }

// StartPeriod forgets the waits that are over.
func (g *Gaps) StartPeriod() { g.longest = 0 }

// longestAt returns the longest wait, including the one still under way at now.
func (g *Gaps) longestAt(now time.Duration) time.Duration { return max(g.longest, now-g.last) }

// Worst keeps the longest gap of each of several PIDs.
type Worst struct{ waits []wait } // one for each PID

type wait struct {
	pid     tsmux.PID
	gap     time.Duration
	missing bool
}

// Add includes the gaps of a PID that was watched until end.
func (w *Worst) Add(pid tsmux.PID, g *Gaps, end time.Duration) {
	added := wait{pid, g.longestAt(end), !g.seen}
	switch i, known := slices.BinarySearchFunc(w.waits, pid, func(w wait, pid tsmux.PID) int { return int(w.pid) - int(pid) }); {
	case !known:
		w.waits = slices.Insert(w.waits, i, added)
	case added.gap > w.waits[i].gap:
		w.waits[i] = added
	}
}

func (w Worst) clone() Worst { return Worst{slices.Clone(w.waits)} }

// Check compares the longest gap with a limit. A stream without a clock shows no gaps.
func (w Worst) Check(id, name string, limit time.Duration) Check {
	c := Check{ID: id, Name: name, Limit: Milliseconds(limit), Unit: "ms", Status: Pass}
	if len(w.waits) == 0 {
		c.Status, c.Detail = Unchecked, "none in the stream"
		return c
	}
	longest := w.waits[0]
	for _, each := range w.waits {
		if each.gap > longest.gap {
			longest = each
		}
		if each.gap > limit {
			c.AddFault(OnPID(each.pid), fmt.Sprintf("absent for %v, and the limit is %v", each.gap.Round(time.Millisecond), limit))
		}
	}
	c.Measured = Milliseconds(longest.gap)
	switch {
	case longest.gap == 0:
		c.Status, c.Detail = Unchecked, "the stream has no clock"
	case longest.gap > limit && longest.missing:
		c.Detail = fmt.Sprintf("never seen on PID %v", longest.pid)
	case longest.gap > limit:
		c.Detail = fmt.Sprintf("on PID %v", longest.pid)
	case longest.missing:
		c.Status, c.Detail = Unchecked, fmt.Sprintf("the stream ends before PID %v is due", longest.pid)
	}
	return c
}

// Milliseconds returns a time as checks give it.
func Milliseconds(d time.Duration) float64 {
	return float64(d.Round(time.Microsecond).Microseconds()) / 1000
}
