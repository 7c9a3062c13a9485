package sched

import (
	"slices"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
)

// A run may continue a checkpoint that an earlier run of its task saved:
//
//   - At most one lease continues a checkpoint, and it is removed when that returns a result.
//     So no two votes on a task come from one checkpoint.
//   - What a stranger saved goes only to that stranger's boxes, which have one vote together.
//   - The station's own runs start afresh.
//   - A task's checkpoints are removed when it is accepted. Those of a task that has failed
//     or was cancelled stay for when the job is resumed.

// spareSaved is how many checkpoints a task keeps beyond those that its leases continue.
const spareSaved = 4

// restoreSaved keeps the checkpoints from before a restart or a resumption until their tasks are cut.
func (b *block) restoreSaved(all []journal.Saved) {
	b.uncutSaved = map[int64][]*journal.Saved{}
	for i := range all {
		b.uncutSaved[all[i].First] = append(b.uncutSaved[all[i].First], &all[i])
		b.savedBytes += int64(all[i].Size)
	}
}

func (t *task) takeRestoredSaved() {
	b := t.block
	for _, saved := range b.uncutSaved[t.span.First] {
		t.saved = append(t.saved, saved)
		if saved.Records != t.span.Count {
			t.removeSaved(saved)
		}
	}
	delete(b.uncutSaved, t.span.First)
}

func (l *lease) strangerKey() string {
	if !l.member.job.isStranger(l.lender) {
		return journal.NoStranger
	}
	return journal.StrangerKey(l.lender)
}

func (t *task) isContinued(saved *journal.Saved) bool {
	return slices.ContainsFunc(t.leases, func(l *lease) bool { return l.saved == saved })
}

// chooseSaved gives a new lease the checkpoint that it had before it expired, or else the one that has
// been saved most often among those that it may have.
func (l *lease) chooseSaved(earlier *journal.Saved) {
	t := l.task
	if len(t.saved) == 0 || l.member.group == nil {
		return
	}
	var best *journal.Saved
	for _, saved := range t.saved {
		switch {
		case t.isContinued(saved), saved.Stranger != journal.NoStranger && saved.Stranger != l.strangerKey():
		case saved.Lease == l.id, saved == earlier:
			l.saved = saved
			return
		case best == nil || saved.Generation > best.Generation:
			best = saved
		}
	}
	l.saved = best
	if best != nil && t.block.spec.Quorum > 1 {
		// A box that came back could go on from the same checkpoint, and vote beside this one.
		t.closeExpiredIf(func(e expiredLease) bool { return e.id == best.Lease || e.saved == best })
	}
}

// storeSaved commits the next generation of the lease's checkpoint, in place of the last.
func (l *lease) storeSaved(content records.Spool, checksum uint32, durable func()) {
	t, b, s := l.task, l.task.block, l.scheduler()
	s.lastOrigin++
	next := journal.Saved{
		Results: b.prepared.Results, First: t.span.First, Records: t.span.Count, Origin: s.lastOrigin,
		Lease: l.id, Size: int(content.Size()), Checksum: checksum, Stranger: l.strangerKey(),
	}
	change := &store.SavedChange{Add: &next, Content: content}
	if l.saved == nil {
		l.saved = new(journal.Saved)
		t.saved = append(t.saved, l.saved)
	} else {
		last := *l.saved
		next.Origin, next.Generation, change.Remove = last.Origin, last.Generation+1, &last
	}
	b.savedBytes += int64(next.Size - l.saved.Size)
	*l.saved = next
	s.commit(store.Write{Saved: change}, durable)
	if len(t.saved) > len(t.leases)+max(spareSaved, b.spec.Quorum) {
		t.removeSaved(t.saved[slices.IndexFunc(t.saved, func(s *journal.Saved) bool { return !t.isContinued(s) })])
	}
}

func (t *task) removeSaved(saved *journal.Saved) {
	if saved == nil {
		return
	}
	t.saved = remove(t.saved, saved)
	t.block.savedBytes -= int64(saved.Size)
	t.block.job.s.commit(store.Write{Saved: &store.SavedChange{Remove: saved}}, nil)
}

func (t *task) removeAllSaved() {
	for len(t.saved) > 0 {
		t.removeSaved(t.saved[0])
	}
}
