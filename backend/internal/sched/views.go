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
func (j *job) Crews() []backend.Crew               { return j.groupViews }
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
func (b *block) Crew() backend.Crew             { return b.group.view() }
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

func (g *group) Blocks() []backend.Block           { return g.blocks }
func (g *group) Require() box.Requirements         { return g.require }
func (g *group) Members() iter.Seq[backend.Member] { return values[backend.Member](&g.members) }
func (g *group) Len() int                          { return g.members.Len() }
func (g *group) Idle() int                         { return g.byCapacity[idle] }
func (g *group) Wanted() int                       { return g.wanted }

func (g *group) Supply() backend.InstanceInfo {
	if g.instance == nil {
		return backend.InstanceInfo{}
	}
	return g.instance.info
}

func (g *group) view() backend.Crew {
	if g == nil {
		return nil
	}
	return g
}

func (m *member) ID() box.ID                  { return m.node.id }
func (m *member) Attributes() *box.Attributes { return m.node.attributes }
func (m *member) Crew() backend.Crew          { return m.group.view() }
func (m *member) Present() bool               { return m.present }
func (m *member) Cores() int                  { return m.node.cores }
func (m *member) Leases() int                 { return len(m.node.leases) }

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
