package sched

import (
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// A stranger lends boxes, and is neither the operator nor the job's owner. The verifier says
// how many results a task needs, and the scheduler finds those who may give them:
//
//   - A stranger returns at most one result of a task, whichever of its boxes runs it.
//   - The station gives the result that a checkable task lacks, if no member can.
//   - Only a quorum can check a native task, so without one a stranger's box gets none.

// checkWait is how long a checkable task waits for a member that could check it.
const checkWait = 30 * time.Second

func (s *Scheduler) lenderOf(id box.ID) backend.Lender {
	if s.config.Lender == nil {
		return backend.Lender{}
	}
	return s.config.Lender(id)
}

func (j *job) isStranger(lender backend.Lender) bool { return lender.StrangerTo(j.record.Spec.Owner) }

func (g *group) countLender(lender backend.Lender, members int) {
	g.lenders[lender] += members
	if g.lenders[lender] == 0 {
		delete(g.lenders, lender)
	}
}

// updateLender follows a box that has connected again with another's token.
func (m *member) updateLender() {
	if m.group == nil {
		return
	}
	if lender := m.job.s.lenderOf(m.node.id); lender != m.lender {
		m.group.countLender(m.lender, -1)
		m.group.countLender(lender, 1)
		m.lender = lender
	}
}

// refuses reports whether the box would run native tasks that nobody checks.
func (g *group) refuses(n *node, lender backend.Lender) bool {
	if g.quorum || !g.job.isStranger(lender) {
		return false
	}
	platform, _ := g.image.PlatformFor(n.attributes)
	return platform != box.WASI
}

// hasVoteOf reports whether the lender is a stranger that has returned a result, or is at work
// on one while the task needs others. A replica of a slow run may go to the same stranger.
func (t *task) hasVoteOf(lender backend.Lender) bool {
	if !t.block.job.isStranger(lender) {
		return false
	}
	return slices.ContainsFunc(t.attempts, func(a backend.Attempt) bool { return a.Lender == lender && !a.Outcome.Failed() }) ||
		len(t.leases) < t.need && slices.ContainsFunc(t.leases, func(l *lease) bool { return l.lender == lender })
}

// revokeLeasesOf ends the replicas of a stranger that has just voted.
func (t *task) revokeLeasesOf(lender backend.Lender) {
	if !t.block.job.isStranger(lender) {
		return
	}
	for _, l := range slices.Clone(t.leases) {
		if l.lender == lender {
			l.revoke()
		}
	}
}

// membersWithoutVote counts the members that may not run the task, since another box of
// their lender has returned a result.
func (t *task) membersWithoutVote() (members int) {
	g := t.block.group
	for _, a := range t.attempts {
		if a.Outcome.Failed() || !g.job.isStranger(a.Lender) {
			continue
		}
		members += g.lenders[a.Lender]
		if g.member(a.Box) != nil {
			members--
		}
	}
	return members
}

// hasOtherVoter reports whether some member's lender has yet to vote on the task.
func (t *task) hasOtherVoter() bool {
	for lender := range t.block.group.lenders {
		if !t.hasVoteOf(lender) {
			return true
		}
	}
	return false
}

// chooseCheck returns a waiting task that the station has to check or to try again, or nil.
func (b *block) chooseCheck() *task {
	e := b.waiting.Front()
	for i := 0; e != nil && i < lookAhead; i, e = i+1, e.Next() {
		t := e.Value.(*task)
		retry := t.stationMayRetry()
		if !t.checkable && !retry || !t.allows(b.job.station) {
			continue
		}
		if !t.hasOtherVoter() || retry && !t.hasOtherRunner() || b.job.s.now.Sub(t.lastAttempt().Returned) >= checkWait {
			return t
		}
	}
	return nil
}

// voters returns how many votes the members have.
func (g *group) voters() (votes int) {
	for lender, members := range g.lenders {
		if g.job.isStranger(lender) {
			members = 1
		}
		votes += members
	}
	return votes
}

// makeWayForVoters evicts a stranger's spare box from a full instance whose members have too
// few votes for a quorum, while the audience has others to try.
func (g *group) makeWayForVoters() {
	short := slices.ContainsFunc(g.active, func(b *block) bool { return b.waiting.Len() > 0 && b.neededBoxes > g.voters() })
	if !short || g.members.Len() < g.size || g.instance.info.Suitable-g.evicted <= g.size {
		return
	}
	for m := range values[*member](&g.members) {
		if m.evicted {
			return // one at a time
		}
	}
	for m := range values[*member](&g.members) {
		if m.leases == 0 && g.lenders[m.lender] > 1 && g.job.isStranger(m.lender) {
			m.evicted = true
			g.evicted++
			g.evict(m.node.id)
			return
		}
	}
}
