package sched

import (
	"slices"
	"time"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// reservationTime is how long, after a restart, a task is kept for the box that had it.
const reservationTime = 15 * time.Second

// expiredLease is one that the scheduler no longer counts on, after a lost connection or a
// restart. Its box may still be at work, and can take it up again until the task is closed.
type expiredLease struct {
	id      wire.LeaseID
	task    *task
	holder  box.ID
	granted time.Time
	saved   *journal.Saved // that it continued
}

func (t *task) addExpired(l expiredLease) {
	t.block.job.s.expired[l.id] = l
	t.expired = append(t.expired, l)
}

// takeExpired removes and returns the box's first expired lease of the task.
func (t *task) takeExpired(holder box.ID) (l expiredLease, ok bool) {
	i := slices.IndexFunc(t.expired, func(l expiredLease) bool { return l.holder == holder })
	if i < 0 {
		return l, false
	}
	l = t.expired[i]
	t.expired = slices.Delete(t.expired, i, i+1)
	delete(t.block.job.s.expired, l.id)
	return l, true
}

func (t *task) closeExpiredIf(ends func(expiredLease) bool) {
	s := t.block.job.s
	for _, l := range t.expired {
		if ends(l) {
			delete(s.expired, l.id)
			s.send(l.holder, wire.Close{LeaseID: l.id})
		}
	}
	t.expired = slices.DeleteFunc(t.expired, ends)
}

// regrant gives an expired lease back to its box. It returns nil unless that is a member again.
func (s *Scheduler) regrant(expired expiredLease) *lease {
	t := expired.task
	m := t.block.group.member(expired.holder)
	if m == nil || !t.allows(m) {
		return nil
	}
	// Of several that the box has of this task, grant must take this one.
	i := slices.Index(t.expired, expired)
	t.expired[0], t.expired[i] = t.expired[i], t.expired[0]
	l := s.grant(t, m)
	s.leases[l.id] = l
	return l
}

// journal commits a lease when its box first renews it. Shorter ones are cheaper to run again.
func (l *lease) journal() {
	if l.journaled {
		return
	}
	l.journaled = true
	attempt := l.attempt()
	attempt.Returned = attempt.Leased
	entry := l.task.journalEntry(attempt)
	entry.Entry.Lease = l.id
	l.scheduler().commit(store.Write{Result: entry}, nil)
}

// restoreLeases makes tasks of the leases that the journal has from before a restart, and
// reserves each for its boxes.
func (b *block) restoreLeases(leases []store.Lease) {
	g := b.group
	var t *task
	for _, l := range leases {
		if t == nil || t.span != l.Span {
			t = b.newTask(l.Task)
			g.reserved = append(g.reserved, t)
		}
		t.addExpired(expiredLease{id: l.ID, task: t, holder: l.Box, granted: l.Leased})
		g.reservedFor[l.Box] = append(g.reservedFor[l.Box], t)
		g.reservedUntil = b.job.s.now.Add(reservationTime)
	}
	for _, l := range leases {
		if m := g.member(l.Box); m != nil {
			g.leaseReserved(m)
		}
	}
}

// leaseReserved leases a member the tasks that it had before a restart.
func (g *group) leaseReserved(m *member) {
	tasks := g.reservedFor[m.node.id]
	delete(g.reservedFor, m.node.id)
	for _, t := range tasks {
		if m.Room() > 0 && t.allows(m) {
			g.job.s.leaseTask(t, m)
		}
	}
}

// endReservations lets any box have the reserved tasks.
func (g *group) endReservations() {
	for _, t := range g.reserved {
		t.updateLists()
	}
	g.reserved = nil
	clear(g.reservedFor)
}

func (b *block) setRestoring(restoring bool) {
	if restoring && !b.restoring {
		b.job.s.restoring++
	} else if !restoring && b.restoring {
		b.job.s.restoring--
	}
	b.restoring = restoring
}
