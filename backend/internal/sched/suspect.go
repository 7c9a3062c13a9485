package sched

import (
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// A box that knows itself to be faulty leaves, and its leases expire. One that returns
// box.SandboxFailed does not know whether it or the task is at fault. It is a suspect, and
// another box is woken to find out:
//
//   - If the task succeeds elsewhere, the suspect was at fault. It backs off, or is evicted.
//   - A task that fails everywhere costs no box its place, and wakes at most maxSuspects boxes.

const (
	// maxSuspects bounds a task's failures that cost no retry, and the boxes woken in place of suspects.
	maxSuspects = 4
	// replacementWait is how long a task waits for such a box, beyond twice the group's first wakeup.
	replacementWait = 30 * time.Second
)

func (m *member) setSuspect(suspect bool) {
	if m.group == nil || m.suspect == suspect {
		return
	}
	m.suspect = suspect
	if suspect {
		m.group.suspects++
	} else {
		m.group.suspects--
	}
	m.job.markDirty()
}

// blamesBox reports whether a run is a failure that costs the task no retry.
func (t *task) blamesBox(attempt backend.Attempt) bool {
	return attempt.Outcome.Fault == box.SandboxFailed && len(t.suspects) < maxSuspects && !slices.Contains(t.suspects, attempt.Box)
}

// sizeWithReplacements returns the size at which the group has the boxes that it wants beside
// its suspects, or 0 without any.
func (g *group) sizeWithReplacements() int {
	if g.suspects == 0 {
		return 0
	}
	return g.wanted + min(g.suspects, maxSuspects)
}

// expectedWithReplacements is expectedMembers, also before the pool has been asked for them.
func (g *group) expectedWithReplacements() int {
	size := g.sizeWithReplacements()
	if !g.owned() {
		size = 0
	} else if g.instance.hasInfo {
		size = min(size, g.instance.info.Suitable)
	}
	return max(g.expectedMembers(), size)
}

// onlySuspectsLeft reports whether every box that the group can get is a suspect or has had the task.
func (g *group) onlySuspectsLeft(t *task) bool {
	var tried []*member
	add := func(m *member) {
		if m != nil && m.group == g && !m.suspect && !slices.Contains(tried, m) {
			tried = append(tried, m)
		}
	}
	for _, attempt := range t.attempts {
		add(g.member(attempt.Box))
	}
	for _, l := range t.leases {
		add(l.member)
	}
	if g.suspects+len(tried)+t.barredMembers() < g.members.Len() {
		return false
	}
	waited := g.job.s.now.Sub(t.lastAttempt().Returned)
	return g.members.Len() >= g.expectedWithReplacements() || waited >= replacementWait+2*g.wakeupTime
}

// removeFaultyBoxes handles the boxes that are still suspects for a task which has now
// succeeded. They back off, and are tried again later. Eviction is for good, so it is only
// for an audience with boxes to spare.
func (t *task) removeFaultyBoxes() {
	g := t.block.group
	for _, id := range t.suspects {
		m := g.member(id)
		if m == nil || !m.suspect {
			continue
		}
		g.job.s.backOff(m.node, maxBackoff)
		m.node.refresh()
		if !m.evicted && g.instance.info.Suitable-g.evicted > g.size+maxSuspects {
			m.evicted = true
			g.evicted++
			g.evict(id)
		}
	}
}
