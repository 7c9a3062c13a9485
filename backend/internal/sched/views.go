package sched

import (
	"container/list"
	"iter"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// The scheduler's own types are the views that plugins get.

func (j *job) ID() uuid.UUID                       { return j.record.ID }
func (j *job) Spec() *backend.JobSpec              { return &j.record.Spec }
func (j *job) Blocks() []backend.Block             { return j.blockViews }
func (j *job) Crews() []backend.Crew               { return j.crewViews }
func (j *job) Now() time.Time                      { return j.s.now }
func (j *job) Rand() *rand.Rand                    { return j.s.random }
func (j *job) Standing(id box.ID) backend.Standing { return j.standings[id] }

func (j *job) Station() iter.Seq[backend.Job] {
	return func(yield func(backend.Job) bool) {
		for _, other := range j.s.jobs {
			if other.state == backend.Running && !yield(other) {
				return
			}
		}
	}
}

func (b *block) Spec() *backend.BlockSpec       { return b.spec }
func (b *block) Parents() []backend.Block       { return b.parents }
func (b *block) Children() []backend.Block      { return b.children }
func (b *block) Crew() backend.Crew             { return b.crew.view() }
func (b *block) State() backend.State           { return b.state }
func (b *block) Priority() float64              { return b.priority }
func (b *block) Uncut() int64                   { return b.uncut }
func (b *block) Leased() iter.Seq[backend.Task] { return values[backend.Task](&b.leased) }

func (b *block) Progress() backend.Progress {
	progress := b.progress
	if b.prepared == nil {
		return progress
	}
	progress.Tasks = b.cutTasks + b.uncutTasks()
	if b.adaptive {
		progress.Tasks = estimateTasks(b.cutTasks, progress.Records-b.uncut, b.uncut)
	}
	return progress
}

// estimateTasks takes the uncut records to make tasks of the mean size so far.
func estimateTasks(cutTasks, cutRecords, uncut int64) int64 {
	if uncut <= 0 || cutRecords == 0 {
		return cutTasks + max(uncut, 0)
	}
	return cutTasks + 1 + int64(float64(uncut-1)*float64(cutTasks)/float64(cutRecords))
}

func (b *block) InputBytes() int64 {
	if b.prepared == nil {
		return 0
	}
	return b.prepared.Input.Size
}

func (b *block) Next() backend.Task {
	for b.state == backend.Running && b.waiting.Len() == 0 && b.uncut > 0 {
		if t := b.cut(b.job.station); t != nil {
			t.file()
		}
	}
	if b.waiting.Len() == 0 {
		return nil
	}
	return b.waiting.Front().Value.(*task)
}

func (c *crew) Blocks() []backend.Block           { return c.blocks }
func (c *crew) Require() box.Requirements         { return c.require }
func (c *crew) Members() iter.Seq[backend.Member] { return values[backend.Member](&c.members) }
func (c *crew) Len() int                          { return c.members.Len() }
func (c *crew) Idle() int                         { return c.census[idle] }
func (c *crew) Wanted() int                       { return c.wanted }

func (c *crew) Supply() backend.InstanceInfo {
	if c.instance == nil {
		return backend.InstanceInfo{}
	}
	return c.instance.supply
}

func (c *crew) view() backend.Crew {
	if c == nil {
		return nil
	}
	return c
}

func (m *member) ID() box.ID                  { return m.peer.id }
func (m *member) Attributes() *box.Attributes { return m.peer.attributes }
func (m *member) Crew() backend.Crew          { return m.crew.view() }
func (m *member) Present() bool               { return m.present }
func (m *member) Cores() int                  { return m.peer.cores }
func (m *member) Leases() int                 { return len(m.peer.leases) }

func (t *task) Block() backend.Block        { return t.block }
func (t *task) First() int64                { return t.span.First }
func (t *task) Records() int64              { return t.span.Count }
func (t *task) InputBytes() int64           { return t.span.Size }
func (t *task) Attempts() []backend.Attempt { return t.attempts }

func (t *task) Leases() []backend.Attempt {
	attempts := make([]backend.Attempt, len(t.leases))
	for i, l := range t.leases {
		attempts[i] = l.attempt()
	}
	return attempts
}

func values[T any](l *list.List) iter.Seq[T] {
	return func(yield func(T) bool) {
		for e := l.Front(); e != nil && yield(e.Value.(T)); {
			e = e.Next()
		}
	}
}
