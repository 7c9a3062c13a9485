package tr101290

import (
	"fmt"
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

// longestAt returns the longest wait, including the one still under way at now.
func (g *Gaps) longestAt(now time.Duration) time.Duration { return max(g.longest, now-g.last) }

// Worst keeps the longest gap of several PIDs.
type Worst struct {
	gap             time.Duration
	pid             tsmux.PID
	missing, filled bool
}

// Add includes the gaps of a PID that was watched until end.
func (w *Worst) Add(pid tsmux.PID, g *Gaps, end time.Duration) {
	if gap := g.longestAt(end); gap > w.gap || !w.filled || gap == w.gap && pid < w.pid {
		*w = Worst{gap: gap, pid: pid, missing: !g.seen, filled: true}
	}
}

// Check compares the longest gap with a limit. A stream without a clock shows no gaps.
func (w Worst) Check(id, name string, limit time.Duration) Check {
	c := Check{ID: id, Name: name, Limit: Milliseconds(limit), Measured: Milliseconds(w.gap), Unit: "ms", Status: Pass}
	switch {
	case !w.filled:
		c.Status, c.Detail = Unchecked, "none in the stream"
	case w.gap == 0:
		c.Status, c.Detail = Unchecked, "the stream has no clock"
	case w.gap > limit && w.missing:
		c.Status, c.Detail = Fail, fmt.Sprintf("never seen on PID %v", w.pid)
	case w.gap > limit:
		c.Status, c.Detail = Fail, fmt.Sprintf("on PID %v", w.pid)
	case w.missing:
		c.Status, c.Detail = Unchecked, fmt.Sprintf("the stream ends before PID %v is due", w.pid)
	}
	return c
}

// Milliseconds returns a time as checks give it.
func Milliseconds(d time.Duration) float64 {
	return float64(d.Round(time.Microsecond).Microseconds()) / 1000
}
