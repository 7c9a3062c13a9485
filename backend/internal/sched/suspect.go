package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// A box that knows itself to be faulty leaves, and its leases are lost. One that
// returns box.SandboxFailed does not know whether it or the task is at fault. It is a
// suspect, and another box is woken to find out:
//
//   - If the task succeeds elsewhere, the suspect was at fault. It rests, or is evicted.
//   - A task that fails everywhere costs no box its place, and wakes at most maxSuspects boxes.

const (
	// maxSuspects bounds the runs that a task is excused, and the boxes woken in place of suspects.
	maxSuspects = 4
	// replacementPatience is how long a task waits for such a box, beyond twice the crew's first wakeup.
	replacementPatience = 30 * time.Second
)

func (m *member) setSuspect(suspect bool) {
	if m.crew == nil || m.suspect == suspect {
		return
	}
	if m.suspect = suspect; suspect {
		m.crew.suspects++
	} else {
		m.crew.suspects--
	}
	m.job.touch()
}

// withReplacements returns the size at which the crew has the boxes that it wants beside
// its suspects, or 0 without any.
func (c *crew) withReplacements() int {
	if c.suspects == 0 {
		return 0
	}
	return c.wanted + min(c.suspects, maxSuspects)
}

// excuse reports whether a run is a failure that costs no retry, and counts it.
func (t *task) excuse(attempt backend.Attempt) bool {
	if attempt.Outcome.Fault != box.SandboxFailed || len(t.excused) == maxSuspects || slices.Contains(t.excused, attempt.Box) {
		return false
	}
	t.excused = append(t.excused, attempt.Box)
	return true
}

// onlySuspectsFor reports whether every box that can be had is a suspect or has had the task.
func (c *crew) onlySuspectsFor(t *task) bool {
	var tried []*member
	note := func(m *member) {
		if m != nil && m.crew == c && !m.suspect && !slices.Contains(tried, m) {
			tried = append(tried, m)
		}
	}
	for _, attempt := range t.attempts {
		note(c.member(attempt.Box))
	}
	for _, l := range t.leases {
		note(l.member)
	}
	if c.suspects+len(tried) < c.members.Len() {
		return false
	}
	waited := c.job.s.now.Sub(t.attempts[len(t.attempts)-1].Returned)
	return c.members.Len() >= c.expectedWithReplacements() || waited >= replacementPatience+2*c.wakeup
}

// expectedWithReplacements is expected, also before the pool has been asked for them.
func (c *crew) expectedWithReplacements() int {
	size := c.withReplacements()
	if !c.owned() {
		size = 0
	} else if c.instance.known {
		size = min(size, c.instance.supply.Suitable)
	}
	return max(c.expected(), size)
}

// dismissFaulty deals with the boxes that are still suspects for a task which has now
// succeeded. They rest, and are tried again later. Eviction is for good, so it is only for
// an audience with boxes to spare.
func (t *task) dismissFaulty() {
	c := t.block.crew
	for _, id := range t.excused {
		if m := c.member(id); m != nil && m.suspect {
			c.job.s.rest(m.peer, longestRest)
			m.peer.refresh()
			if !m.dismissed && c.instance.supply.Suitable-c.dismissed > c.size+maxSuspects {
				m.dismissed = true
				c.dismissed++
				c.evict(id)
			}
		}
	}
}

func (t *task) whyReplaced() string {
	i := slices.IndexFunc(t.attempts, func(a backend.Attempt) bool { return a.Outcome.Fault == box.SandboxFailed })
	return fmt.Sprintf("a task waits for another box, since the sandbox of %s failed: %s", t.attempts[i].Box, printable(string(t.attempts[i].Outcome.Stderr)))
}

// printable makes one line of what a box has said.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
