package sched

import (
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// Beside those of suspects, two kinds of failure may say more about the box than about the task:
//
//   - box.TooDeep costs no retry while a member has another architecture, which then gets the task.
//   - A stranger may report failures falsely. While anyone else could run the task, the stranger
//     does not get it again, and the first stranger's word costs no retry.

// excusesDepth notes a run that nested its calls too deep, and reports whether that costs no retry.
func (t *task) excusesDepth(m *member, attempt backend.Attempt) bool {
	if attempt.Outcome.Fault != box.TooDeep || m.group == nil || slices.Contains(t.tooDeepFor, m.arch) {
		return false
	}
	t.tooDeepFor = append(t.tooDeepFor, m.arch)
	return t.shallowMembers() > 0
}

// shallowMembers counts those whose architecture the task is too deep for, unless they are all.
func (t *task) shallowMembers() (members int) {
	g := t.block.group
	for _, arch := range t.tooDeepFor {
		members += g.archs[arch]
	}
	if members == g.members.Len() {
		return 0
	}
	return members
}

// chargeFailure counts a failed run, and reports whether the task is out of retries.
func (t *task) chargeFailure(attempt backend.Attempt) (exhausted bool) {
	j, retries := t.block.job, t.block.spec.Retries
	t.charged++
	switch {
	case !j.isStranger(attempt.Lender):
		t.confirmed++
	case !slices.Contains(t.accusers, attempt.Lender):
		t.accusers = append(t.accusers, attempt.Lender)
	}
	if t.confirmed+max(len(t.accusers)-1, 0) > retries {
		return true
	}
	return t.charged > retries && !t.othersMayRun()
}

// othersMayRun reports whether the task has a chance without the strangers that have failed it.
func (t *task) othersMayRun() bool {
	running := slices.ContainsFunc(t.leases, func(l *lease) bool { return !slices.Contains(t.accusers, l.lender) })
	return running || t.stationMayRetry() || t.hasOtherRunner()
}

// stationMayRetry reports whether the station may run, once, a task that a stranger has failed.
func (t *task) stationMayRetry() bool {
	b := t.block
	return len(t.accusers) > 0 && b.job.s.config.HasSandbox && b.job.plugin.Verifier != nil && b.spec.Quorum <= 1 &&
		!b.spec.Image.Programs[box.WASI].IsZero() && !slices.ContainsFunc(t.attempts, func(a backend.Attempt) bool { return a.Box == box.ID{} })
}

// hasOtherRunner reports whether a member could give a result, whose lender is no stranger that has failed the task.
func (t *task) hasOtherRunner() bool {
	for lender, members := range t.block.group.lenders {
		for _, a := range t.attempts {
			if a.Lender == lender && !a.Outcome.Failed() && t.block.group.member(a.Box) != nil {
				members--
			}
		}
		if members > 0 && !slices.Contains(t.accusers, lender) && !t.hasVoteOf(lender) {
			return true
		}
	}
	return false
}

// bars reports whether the task is kept from a member for a failure on another box like it.
func (t *task) bars(m *member) bool {
	return slices.Contains(t.accusers, m.lender) && t.othersMayRun() || slices.Contains(t.tooDeepFor, m.arch) && t.shallowMembers() > 0
}

// barredMembers counts at least the members that may not run the task, although they have not had it.
func (t *task) barredMembers() int {
	g, members := t.block.group, t.membersWithoutVote()
	untried := func(barred int, isBarred func(*member) bool) int {
		for _, a := range t.attempts {
			if m := g.member(a.Box); m != nil && isBarred(m) {
				barred--
			}
		}
		return max(barred, 0)
	}
	for _, lender := range t.accusers {
		members += untried(g.lenders[lender], func(m *member) bool { return m.lender == lender })
	}
	return members + untried(t.shallowMembers(), func(m *member) bool { return slices.Contains(t.tooDeepFor, m.arch) })
}
