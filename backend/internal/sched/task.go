package sched

import (
	"container/list"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
)

type task struct {
	block     *block
	span      records.Span
	args      []string
	saved     []*journal.Saved // its checkpoints
	leases    []*lease
	expired   []expiredLease
	attempts  []backend.Attempt // the runs that have ended
	failures  int               // among the attempts
	suspects  []box.ID          // boxes whose failed sandbox cost it no retry
	need      int               // results that it lacks
	judged    bool              // the verifier has said how many results it needs
	checkable bool              // the station may give the result that it lacks
	closed    bool              // it gets no further lease

	charged    int              // failures that are not excused
	confirmed  int              // those of them that no stranger reported
	accusers   []backend.Lender // the strangers that reported the others
	tooDeepFor []string         // architectures

	inWaiting, inLeased *list.Element
}

func firstTask(tasks *list.List) *task { return tasks.Front().Value.(*task) }

func (t *task) lastAttempt() backend.Attempt { return t.attempts[len(t.attempts)-1] }

func (t *task) setNeed(need int) {
	b := t.block
	b.neededResults += need - t.need
	t.need = need
	if boxes := len(t.attempts) - t.failures + need; boxes > b.neededBoxes && !t.checkable {
		b.neededBoxes = boxes
		b.job.markDirty()
	}
}

// updateLists puts the task in those of its block's lists that it belongs in.
func (t *task) updateLists() {
	b := t.block
	t.inLeased = t.keepIn(&b.leased, t.inLeased, len(t.leases) > 0)
	t.inWaiting = t.keepIn(&b.waiting, t.inWaiting, len(t.leases) < t.need)
	if t.inWaiting != nil {
		b.markAssignable()
	}
}

func (t *task) keepIn(tasks *list.List, place *list.Element, belongs bool) *list.Element {
	switch {
	case belongs && place == nil:
		return tasks.PushBack(t)
	case !belongs && place != nil:
		tasks.Remove(place)
		return nil
	}
	return place
}

// close ends the task's leases for good.
func (t *task) close() {
	t.closed = true
	t.setNeed(0)
	for len(t.leases) > 0 {
		t.leases[0].revoke()
	}
	t.closeExpiredIf(func(expiredLease) bool { return true })
	t.updateLists()
}

// allows reports whether the member may run the task. A box that has failed it runs it
// again only when no other is to be had.
func (t *task) allows(m *member) bool {
	id := m.node.id
	if t.closed || slices.ContainsFunc(t.leases, func(l *lease) bool { return l.holder() == id }) {
		return false
	}
	failedHere := false
	for _, attempt := range t.attempts {
		if attempt.Box == id && !attempt.Outcome.Failed() {
			return false
		}
		failedHere = failedHere || attempt.Box == id
	}
	switch {
	case m.group == nil:
		return !failedHere || t.checkable
	case t.hasVoteOf(m.lender), t.bars(m):
		return false
	case len(t.suspects) > 0 && (failedHere || m.suspect):
		return m.group.onlySuspectsLeft(t)
	}
	return !failedHere || m.group.allHaveTried(t)
}

// addAttempt decides what follows from a run that has ended: the task is accepted, runs
// again or fails.
func (t *task) addAttempt(l *lease, attempt backend.Attempt) {
	b, j := t.block, t.block.job
	failed := attempt.Outcome.Failed()
	t.attempts = append(t.attempts, attempt)
	if failed {
		t.failures++
	}
	j.emit(l.event(backend.Returned, attempt))
	var verdict backend.Verdict
	switch {
	case t.blamesBox(attempt):
		t.suspects = append(t.suspects, attempt.Box)
		b.progress.Lost++
		verdict.Need = t.need
	case t.excusesDepth(l.member, attempt):
		b.progress.Lost++
		verdict.Need = t.need
	case failed:
		exhausted := t.chargeFailure(attempt)
		if exhausted {
			l.close()
			t.splitOrFail(attempt.Outcome.Fault)
			return
		}
		b.progress.Retried++
		verdict.Need = t.need
	case j.plugin.Verifier != nil:
		verdict = j.plugin.Verifier.Judge(t)
		t.checkable = t.checkable || verdict.Station
		t.revokeLeasesOf(attempt.Lender)
	}
	if !failed && (verdict.Need > 0 || verdict.Failure != "") {
		t.removeSaved(l.saved)
	}
	switch {
	case verdict.Failure != "":
		l.close()
		t.fail(verdict.Failure)
	case verdict.Need > 0:
		l.close()
		t.setNeed(verdict.Need)
		t.updateLists()
	default:
		t.accept(l, attempt)
	}
}

// splitOrFail ends a task that is out of retries. If it exceeded a limit at a size that the
// user did not choose, its records are cut into smaller tasks.
func (t *task) splitOrFail(fault box.Fault) {
	b := t.block
	exceededLimit := fault != "" && fault != box.Crashed
	if !exceededLimit || !b.adaptive || !b.spec.AutoChunk || t.span.Count == 1 {
		t.fail("")
		return
	}
	if b.tooLarge == 0 || t.span.Count < b.tooLarge {
		b.tooLarge = t.span.Count
	}
	t.uncut()
}

// accept commits the lease's result. Only then does its box hear Close.
func (t *task) accept(l *lease, attempt backend.Attempt) {
	b, j, n := t.block, t.block.job, l.member.node
	entry := t.acceptedEntry(attempt)
	entry.Output, entry.Entry.FileBytes = l.result.spool, int64(l.result.fileBytes)
	l.result = nil
	j.usedBoxes[entry.Entry.Box] = struct{}{}
	for _, id := range entry.Entry.Agreed {
		j.usedBoxes[id] = struct{}{}
	}
	t.close()
	j.emit(l.event(backend.TaskAccepted, attempt))
	t.removeFaultyBoxes()

	size, withFiles := attempt.OutputBytes, min(entry.Entry.FileBytes, 1)
	n.committing++
	j.s.flow.beginCommit(size)
	j.s.commit(store.Write{Result: entry}, func() {
		j.s.flow.endCommit(size)
		n.committing--
		l.close()
		n.refresh()
		j.lastDurable = j.s.now
		b.progress.Done++
		b.progress.RecordsDone += t.span.Count
		b.progress.WithFiles += withFiles
		b.checkpoint.Bytes += size
		b.openTasks--
		b.finishIfComplete()
	})
	t.removeAllSaved()
}

// fail gives the task up, for a reason or else for its last run's outcome.
func (t *task) fail(reason string) {
	b, j := t.block, t.block.job
	last := backend.Attempt{Leased: j.s.now, Returned: j.s.now}
	if len(t.attempts) > 0 {
		last = t.lastAttempt()
	}
	t.reportFailure(reason, last)
	b.progress.Failed++
	t.close()
	j.emit(backend.Event{Kind: backend.TaskFailed, Block: b, Task: t})

	entry := t.journalEntry(last)
	entry.Entry.Failed, entry.Entry.OutputBytes = true, 0
	j.s.flow.beginCommit(0)
	j.s.commit(store.Write{Result: entry}, func() {
		j.s.flow.endCommit(0)
		b.openTasks--
		b.finishIfComplete()
	})
}

func (t *task) reportFailure(reason string, last backend.Attempt) {
	b, j := t.block, t.block.job
	failure := backend.Failure{
		Block: b.spec.Name, Input: b.prepared.Input.Describe(t.span), Runs: len(t.attempts), Box: last.Box,
		ExitCode: last.Outcome.ExitCode, Fault: last.Outcome.Fault, Reason: reason, Stderr: string(last.Outcome.Stderr),
	}
	if name := b.spec.Input.Name; name != "" && b.spec.Pre.IsZero() {
		failure.Input += " of " + name
	}
	listed := j.addFailure(failure)
	if listed {
		i, op := len(j.failures)-1, &ops.ReadExcerpt{Input: b.prepared.Input, Span: t.span}
		j.s.requestFile(op, func(error) { j.failures[i].Excerpt = op.Excerpt }) // the failure is clear without one
	}
}
