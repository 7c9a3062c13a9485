package sched

import (
	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
)

// A task is made in two steps, since only the input's index, which may be on disk, says where
// its bytes are. Records move from block.gaps to block.located, and from there into a task.

// readAhead is how many tasks of a fixed size are located at once.
const readAhead = 256

// locate finds the block's next tasks, and then calls done. An adaptive block's next task
// is sized for the member.
func (b *block) locate(m *member, done func()) {
	var wanted []records.Span
	if b.adaptive {
		wanted = append(wanted, b.takeRecords(b.job.plugin.Sizer.Records(b, m)))
	}
	for !b.adaptive && len(b.gaps) > 0 && len(wanted) < readAhead {
		next := b.gaps[len(b.gaps)-1].First
		wanted = append(wanted, b.takeRecords(b.prepared.Grid.Count(next)))
	}
	b.requestSpans(wanted, done)
}

func (b *block) requestSpans(wanted []records.Span, done func()) {
	op := &ops.Locate{Block: b.prepared, Spans: wanted}
	end := wanted[len(wanted)-1].End()
	b.locating = true
	b.group.locating++
	b.job.s.requestFile(op, func(err error) {
		b.locating = false
		b.group.locating--
		last := op.Tasks[len(op.Tasks)-1]
		switch {
		case b.state != backend.Running:
		case err != nil:
			b.job.abort(err)
		case b.adaptive && last.Size > box.MaxPayload && last.Count > 1:
			half := records.Span{First: last.First, Count: last.Count / 2}
			b.returnRecords(half.End(), end)
			b.requestSpans([]records.Span{half}, done)
		default:
			b.returnRecords(last.End(), end)
			b.located = op.Tasks
			b.markAssignable()
			done()
		}
	})
}

// takeRecords takes about count records from the next gap, and at least one.
func (b *block) takeRecords(count int64) records.Span {
	if b.tooLarge > 0 {
		count = min(count, b.tooLarge/2)
	}
	gap := &b.gaps[len(b.gaps)-1]
	span := records.Span{First: gap.First, Count: min(max(count, 1), gap.End-gap.First)}
	gap.First = span.End()
	if gap.First == gap.End {
		b.gaps = b.gaps[:len(b.gaps)-1]
	}
	return span
}

// returnRecords makes the records from first up to end the next to be taken.
func (b *block) returnRecords(first, end int64) {
	next := len(b.gaps) - 1
	switch {
	case first == end:
	case next >= 0 && b.gaps[next].First == end:
		b.gaps[next].First = first
	default:
		b.gaps = append(b.gaps, store.Interval{First: first, End: end})
	}
}

// cut makes a task of the next located records. If no box could run it, the task fails at
// once and cut returns nil.
func (b *block) cut() *task {
	next := b.located[0]
	b.located = b.located[1:]
	t := b.newTask(next)
	if next.Problem != "" {
		t.fail(next.Problem)
		return nil
	}
	return t
}

func (b *block) newTask(located store.Task) *task {
	b.uncut -= located.Count
	b.cutTasks++
	b.openTasks++
	t := &task{block: b, span: located.Span, args: located.Args}
	t.takeRestoredSaved()
	t.setNeed(1)
	return t
}

// uncut gives the records of a task that has no result back, to be cut anew.
func (t *task) uncut() {
	b := t.block
	t.close()
	t.removeAllSaved()
	b.returnRecords(t.span.First, t.span.End())
	b.uncut += t.span.Count
	b.cutTasks--
	b.openTasks--
	b.markAssignable()
}

// uncutTasks returns how many tasks the uncut records make, at most.
func (b *block) uncutTasks() int64 {
	if b.adaptive || b.uncut == 0 {
		return b.uncut
	}
	return b.prepared.Grid.Tasks() - b.cutTasks
}
