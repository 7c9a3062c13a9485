package sched

import (
	"slices"
	"time"

	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// recallGrace is how long, after a restart, a task is kept for the box that had it.
const recallGrace = 15 * time.Second

// lapse is a lease that the scheduler no longer counts on, after a lost connection
// or a restart. Its box may still be at work, and can take it up again.
type lapse struct {
	id     wire.LeaseID
	task   *task
	holder box.ID
	leased time.Time
}

func (t *task) keepLapsed(l lapse) {
	t.block.job.s.lapsed[l.id], t.lapsed = l, append(t.lapsed, l)
}

func (t *task) takeLapsed(holder box.ID) (l lapse, ok bool) {
	i := slices.IndexFunc(t.lapsed, func(l lapse) bool { return l.holder == holder })
	if i < 0 {
		return l, false
	}
	l = t.lapsed[i]
	t.lapsed = slices.Delete(t.lapsed, i, i+1)
	delete(t.block.job.s.lapsed, l.id)
	return l, true
}

func (t *task) closeLapsed() {
	s := t.block.job.s
	for _, l := range t.lapsed {
		delete(s.lapsed, l.id)
		s.send(l.holder, wire.Close{LeaseID: l.id})
	}
	t.lapsed = nil
}

// revive gives a lapsed lease back to its box, if that is a member again.
func (s *Scheduler) revive(lapsed lapse) *lease {
	t := lapsed.task
	m := t.block.crew.member(lapsed.holder)
	if m == nil || !t.allows(m) {
		return nil
	}
	// Of several that the box has of this task, grant must take this one.
	i := slices.Index(t.lapsed, lapsed)
	t.lapsed[0], t.lapsed[i] = t.lapsed[i], t.lapsed[0]
	l := s.grant(t, m)
	s.leases[l.id] = l
	return l
}

// note puts a lease in the journal once it is seen to last. Short ones are cheaper
// to run again.
func (l *lease) note() {
	if !l.noted {
		attempt := l.attempt()
		attempt.Returned = attempt.Leased
		entry := l.task.result(attempt)
		l.noted, entry.Entry.Lease = true, l.id
		l.member.job.s.Host.Write(store.Write{Result: entry}, nil)
	}
}

// recall makes tasks of the leases that the journal has from before a restart.
func (b *block) recall(leases []store.Lease) {
	c := b.crew
	var t *task
	for _, l := range leases {
		if t == nil || t.span != l.Span {
			t = b.newTask(l.Span)
			c.recalled = append(c.recalled, t)
		}
		t.keepLapsed(lapse{l.ID, t, l.Box, l.Leased})
		c.recalledBy[l.Box], c.recallEnds = append(c.recalledBy[l.Box], t), b.job.s.now.Add(recallGrace)
	}
	for _, l := range leases {
		if m := c.member(l.Box); m != nil {
			c.handBack(m)
		}
	}
}

// handBack leases a member the tasks that it had before a restart.
func (c *crew) handBack(m *member) {
	s, tasks := c.job.s, c.recalledBy[m.peer.id]
	delete(c.recalledBy, m.peer.id)
	for _, t := range tasks {
		if m.Room() > 0 && t.allows(m) {
			s.push(s.grant(t, m))
		}
	}
}

// endRecall lets any box have the recalled tasks.
func (c *crew) endRecall() {
	for _, t := range c.recalled {
		t.file()
	}
	c.recalled = nil
	clear(c.recalledBy)
}

func (b *block) setRecalling(recalling bool) {
	if recalling && !b.recalling {
		b.job.s.recalling++
	} else if !recalling && b.recalling {
		b.job.s.recalling--
	}
	b.recalling = recalling
}
