// Package tr101290 measures a transport stream against the first and second
// priority checks of ETSI TR 101 290.
package tr101290

import (
	"fmt"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// Status is the outcome of a check.
type Status string

// The outcomes. A check is unchecked when the stream gives it nothing to measure.
const (
	Pass      Status = "pass"
	Fail      Status = "fail"
	Unchecked Status = "unchecked"
)

// Check is one rule, with the worst value that the stream showed.
type Check struct {
	ID       string  `json:"check"` // such as "1.4"
	Name     string  `json:"name"`
	Limit    float64 `json:"limit"`
	Measured float64 `json:"measured"`
	Unit     string  `json:"unit"` // "ms", "ns" or "errors"
	Status   Status  `json:"status"`
	// Detail says where the check failed, or why it was not made.
	Detail string `json:"detail,omitempty"`
}

// Gaps finds the longest wait for something that should repeat.
type Gaps struct {
	last, longest time.Duration
	seen          bool
}

// ExpectFrom returns gaps whose first is counted from the given stream time. The zero value counts from 0.
func ExpectFrom(now time.Duration) *Gaps { return &Gaps{last: now} }

// Mark notes an occurrence.
func (g *Gaps) Mark(now time.Duration) {
	g.longest, g.last, g.seen = g.longestAt(now), now, true
}

// longestAt returns the longest wait, including the one still under way at now.
func (g *Gaps) longestAt(now time.Duration) time.Duration { return max(g.longest, now-g.last) }

// Interval gathers the gaps of several PIDs into one check.
type Interval struct {
	worst   time.Duration
	pid     tsmux.PID
	missing bool
	any     bool
}

// Add takes in the gaps of a PID that was watched until end.
func (i *Interval) Add(pid tsmux.PID, g *Gaps, end time.Duration) {
	if gap := g.longestAt(end); gap > i.worst || !i.any || gap == i.worst && pid < i.pid {
		*i = Interval{worst: gap, pid: pid, missing: !g.seen, any: true}
	}
}

// Check compares the longest gap with a limit. A stream without a clock shows no gaps.
func (i *Interval) Check(id, name string, limit time.Duration) Check {
	c := Check{ID: id, Name: name, Limit: milliseconds(limit), Measured: milliseconds(i.worst), Unit: "ms", Status: Pass}
	switch {
	case !i.any:
		c.Status, c.Detail = Unchecked, "none in the stream"
	case i.worst == 0:
		c.Status, c.Detail = Unchecked, "the stream has no clock"
	case i.worst > limit && i.missing:
		c.Status, c.Detail = Fail, fmt.Sprintf("never seen on PID %v", i.pid)
	case i.worst > limit:
		c.Status, c.Detail = Fail, fmt.Sprintf("on PID %v", i.pid)
	case i.missing:
		c.Status, c.Detail = Unchecked, fmt.Sprintf("the stream ends before PID %v is due", i.pid)
	}
	return c
}

// tally counts the faults of one kind.
type tally struct {
	count int64
	first string
}

// Add counts a fault.
func (e *tally) Add(pid tsmux.PID, now time.Duration) {
	if e.count++; e.count == 1 {
		e.first = fmt.Sprintf("first on PID %v", pid)
		if now > 0 {
			e.first += fmt.Sprintf(" at %v", now.Round(time.Millisecond))
		}
	}
}

// Check passes if there were none.
func (e *tally) Check(id, name string) Check {
	c := Check{ID: id, Name: name, Measured: float64(e.count), Unit: "errors", Status: Pass}
	if e.count > 0 {
		c.Status, c.Detail = Fail, e.first
	}
	return c
}

// failWith fails a timing check for faults of another kind.
func (c Check) failWith(e tally, what string) Check {
	if e.count > 0 {
		c.Status, c.Detail = Fail, fmt.Sprintf("%d %s, %s", e.count, what, e.first)
	}
	return c
}

func milliseconds(d time.Duration) float64 {
	return float64(d.Round(time.Microsecond).Microseconds()) / 1000
}
