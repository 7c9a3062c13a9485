package sched

import (
	"container/list"
	"slices"
	"strings"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
)

const excerptBytes = 60

type task struct {
	block    *block
	span     records.Span
	leases   []*lease
	lapsed   []lapse
	attempts []backend.Attempt
	failures int      // among the attempts
	excused  []box.ID // boxes whose failed sandbox cost it no retry
	need     int      // results that it lacks
	judged   bool
	settled  bool

	inWaiting, inLeased *list.Element
}

// cut makes a task of the next uncut records, for the member. It returns nil when
// that task could only fail.
func (b *block) cut(m *member) *task {
	gap := &b.gaps[len(b.gaps)-1]
	count := b.prepared.Grid.Count(gap.First)
	if b.adaptive {
		count = b.job.plugin.Sizer.Records(b, m)
	}
	if b.tooLarge > 0 {
		count = min(count, b.tooLarge/2)
	}
	span, err := b.prepared.Input.Span(gap.First, min(max(count, 1), gap.End-gap.First))
	for b.adaptive && err == nil && span.Size > box.MaxPayload && span.Count > 1 {
		span, err = b.prepared.Input.Span(gap.First, span.Count/2)
	}
	if err != nil {
		b.job.abort(err)
		return nil
	}
	if gap.First = span.End(); gap.First == gap.End {
		b.gaps = b.gaps[:len(b.gaps)-1]
	}
	t := b.newTask(span)
	if span.Size > box.MaxPayload {
		t.fail(records.TooLarge(span))
		return nil
	}
	return t
}

func (b *block) newTask(span records.Span) *task {
	b.uncut -= span.Count
	b.cutTasks++
	b.open++
	t := &task{block: b, span: span}
	t.setNeed(1)
	return t
}

// uncut gives the records of a task that has no result back, to be cut anew.
func (t *task) uncut() {
	b := t.block
	t.settle()
	b.gaps = append(b.gaps, store.Interval{First: t.span.First, End: t.span.End()})
	b.uncut += t.span.Count
	b.cutTasks--
	b.open--
	b.offer()
}

func (t *task) setNeed(need int) {
	b := t.block
	b.needed += need - t.need
	t.need = need
	if distinct := len(t.attempts) - t.failures + need; distinct > b.distinct {
		b.distinct = distinct
		b.job.touch()
	}
}

// file puts the task in the block's lists that it belongs in.
func (t *task) file() {
	b := t.block
	t.inLeased = t.keepIn(&b.leased, t.inLeased, len(t.leases) > 0)
	if t.inWaiting = t.keepIn(&b.waiting, t.inWaiting, len(t.leases) < t.need); t.inWaiting != nil {
		b.offer()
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

// settle ends the task's leases for good.
func (t *task) settle() {
	t.settled = true
	t.setNeed(0)
	for len(t.leases) > 0 {
		t.leases[0].revoke()
	}
	t.closeLapsed()
	t.file()
}

// returned takes the end of a run.
func (t *task) returned(l *lease, attempt backend.Attempt) {
	b, j := t.block, t.block.job
	t.attempts = append(t.attempts, attempt)
	if attempt.Outcome.Failed() {
		t.failures++
	}
	j.emit(l.event(backend.Returned, attempt))
	var verdict backend.Verdict
	switch {
	case t.excuse(attempt):
		b.progress.Lost++
		verdict.Need = t.need
	case attempt.Outcome.Failed() && t.failures-len(t.excused) > b.spec.Retries:
		l.close()
		t.giveUp(attempt.Outcome.Fault)
		return
	case attempt.Outcome.Failed():
		b.progress.Retried++
		verdict.Need = t.need
	case j.plugin.Verifier != nil:
		verdict = j.plugin.Verifier.Judge(t)
	}
	switch {
	case verdict.Failure != "":
		l.close()
		t.fail(verdict.Failure)
	case verdict.Need > 0:
		l.close()
		t.setNeed(verdict.Need)
		t.file()
	default:
		t.accept(l, attempt)
	}
}

// giveUp ends a task that is out of retries. If it met a limit at a size that the
// user did not choose, its records are dealt again in smaller tasks.
func (t *task) giveUp(fault box.Fault) {
	b := t.block
	if !b.adaptive || !b.spec.AutoChunk || t.span.Count == 1 || fault == "" || fault == box.Crashed {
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
	b, j := t.block, t.block.job
	result := t.result(attempt)
	result.Output, l.output = l.output, records.Spool{}
	for _, other := range t.attempts[:len(t.attempts)-1] {
		if !other.Outcome.Failed() && other.Result == attempt.Result {
			result.Entry.Agreed = append(result.Entry.Agreed, other.Box)
			j.used[other.Box] = struct{}{}
		}
	}
	j.used[attempt.Box] = struct{}{}
	t.settle()
	j.emit(l.event(backend.TaskAccepted, attempt))
	t.dismissFaulty()
	l.member.peer.closing++
	j.s.uncommitted++
	j.s.uncommittedBytes += attempt.OutputBytes
	j.s.Host.Write(store.Write{Result: result}, func() {
		j.s.committed(attempt.OutputBytes)
		l.member.peer.closing--
		l.close()
		l.member.peer.refresh()
		j.lastDurable = j.s.now
		b.progress.Done++
		b.progress.RecordsDone += t.span.Count
		b.checkpoint.Bytes += attempt.OutputBytes
		b.open--
		b.finishIfSettled()
	})
}

func (t *task) result(a backend.Attempt) *store.Result {
	b := t.block
	return &store.Result{
		Subject: b.prepared.Results, Owner: b.job.record.Spec.Owner, Input: b.prepared.Input, Span: t.span,
		Entry: journal.Entry{TaskRecord: backend.TaskRecord{
			First: t.span.First, Records: t.span.Count, Box: a.Box, Leased: a.Leased, Elapsed: a.Returned.Sub(a.Leased),
			WallTime: a.Outcome.WallTime, CPUTime: a.Outcome.CPUTime, PeakMemory: a.Outcome.PeakMemory,
			InputBytes: t.span.Size, OutputBytes: a.OutputBytes, Runs: len(t.attempts),
			ExitCode: a.Outcome.ExitCode, Fault: a.Outcome.Fault,
		}},
	}
}

// fail gives the task up, for a reason or else for its last run's outcome.
func (t *task) fail(reason string) {
	b, j := t.block, t.block.job
	last := backend.Attempt{Leased: j.s.now, Returned: j.s.now}
	if len(t.attempts) > 0 {
		last = t.attempts[len(t.attempts)-1]
	}
	failure := backend.Failure{
		Block: b.spec.Name, Input: b.prepared.Input.Describe(t.span), Runs: len(t.attempts), Box: last.Box,
		ExitCode: last.Outcome.ExitCode, Fault: last.Outcome.Fault, Reason: reason, Stderr: string(last.Outcome.Stderr),
	}
	if name := b.spec.Input.Name; name != "" && b.spec.Pre.IsZero() {
		failure.Input += " of " + name
	}
	start, _ := b.prepared.Input.Append(nil, t.span, 0, excerptBytes) // without it the failure is still clear
	line, _, _ := strings.Cut(string(start), "\n")
	failure.Excerpt = strings.ToValidUTF8(strings.TrimSpace(line), "")
	j.report(failure)
	b.progress.Failed++
	t.settle()
	j.emit(backend.Event{Kind: backend.TaskFailed, Block: b, Task: t})
	result := t.result(last)
	result.Entry.Failed, result.Entry.OutputBytes = true, 0
	j.s.uncommitted++
	j.s.Host.Write(store.Write{Result: result}, func() {
		j.s.committed(0)
		b.open--
		b.finishIfSettled()
	})
}

// allows reports whether the member may run the task. A box that has failed it
// runs it again only when no other is to be had.
func (t *task) allows(m *member) bool {
	id := m.peer.id
	if t.settled || slices.ContainsFunc(t.leases, func(l *lease) bool { return l.member.peer.id == id }) {
		return false
	}
	failedHere := false
	for _, attempt := range t.attempts {
		if attempt.Box == id {
			if failedHere = true; !attempt.Outcome.Failed() {
				return false
			}
		}
	}
	if len(t.excused) > 0 && m.crew != nil && (failedHere || m.suspect) {
		return m.crew.onlySuspectsFor(t)
	}
	return !failedHere || m.crew != nil && m.crew.exhaustedBy(t)
}
