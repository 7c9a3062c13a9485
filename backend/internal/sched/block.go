package sched

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/internal/wire"
)

// block goes through these states. Only one with a post program or without tasks is Finishing.
//
//	Waiting → Preparing → Running → Finishing → Done, Failed or Cancelled
type block struct {
	job      *job
	group    *group // nil without tasks
	spec     *backend.BlockSpec
	index    int // in the job's spec
	priority float64
	adaptive bool // a plugin sizes its tasks

	parents, children []backend.Block
	pendingParents    int    // that are not done
	failedAncestor    *block // the reason why it will never start
	restoring         bool   // it is counted in Scheduler.restoring
	held              bool   // it is in job.held
	state             backend.State
	checkpoint        journal.Checkpoint
	progress          backend.Progress
	cancelBackground  context.CancelFunc

	prepared   *store.Prepared
	readFailed func(error)      // job.abort, bound once for all messages
	gaps       []store.Interval // uncut records that are not located, the next ones last
	located    []store.Task     // uncut records of the next tasks, in order
	locating   bool
	uncut      int64 // records
	cutTasks   int64 // with the resumed ones
	tooLarge   int64 // the fewest records of a task that has exceeded its limits; 0 if none has

	openTasks     int       // cut, and not yet in the journal
	waiting       list.List // tasks with fewer leases than they need
	leased        list.List // tasks with a lease, by their latest
	neededResults int       // that the open tasks lack
	neededBoxes   int       // the most different boxes that one task has needed
	assignable    bool      // it is in group.assignable

	uncutSaved map[int64][]*journal.Saved // by their first record
	savedBytes int64

	turnaround time.Duration // from lease to result, as an exponential moving average
}

func byPriority(a, b *block) int { return cmp.Or(cmp.Compare(b.priority, a.priority), a.index-b.index) }

func insertByPriority(blocks []*block, b *block) []*block {
	place, _ := slices.BinarySearchFunc(blocks, b, byPriority)
	return slices.Insert(blocks, place, b)
}

// loadCheckpoint ends a block that was done. For any other it only supplies the figures of
// a status, until the block's input has been read again.
func (b *block) loadCheckpoint(checkpoint journal.Checkpoint) {
	p := checkpoint.Progress
	b.progress = backend.Progress{Tasks: p.Tasks, Done: p.Done, Resumed: p.Done, Records: p.Records, RecordsDone: p.RecordsDone, WithFiles: p.WithFiles}
	b.checkpoint.Bytes = checkpoint.Bytes
	b.setStderrBytes(checkpoint.Stderr)
	if checkpoint.Done && b.pendingParents == 0 {
		b.checkpoint = checkpoint
		b.setFinalState(backend.Done)
	} else if b.adaptive {
		b.progress.Tasks = estimateTasks(p.Done, p.RecordsDone, p.Records-p.RecordsDone)
	}
}

func (b *block) commitCheckpoint() {
	b.checkpoint.Progress, b.checkpoint.Written = b.Progress(), b.job.s.now
	checkpoint := b.checkpoint
	b.job.commitNote(journal.Note{Block: &checkpoint}, nil)
}

// checkReadiness lets a waiting block start, or at least air its image, if it may.
func (b *block) checkReadiness() {
	if b.state != backend.Waiting || b.failedAncestor != nil || b.held {
		return
	}
	j := b.job
	readiness := backend.Held
	if j.plugin.Planner != nil {
		readiness = j.plugin.Planner.Readiness(b)
	} else if b.pendingParents == 0 {
		readiness = backend.Ready
	}
	if readiness != backend.Held && b.group != nil {
		b.group.needsImage = true
	}
	switch {
	case b.pendingParents > 0:
	case readiness == backend.Ready:
		b.state = backend.Preparing
		j.ready = append(j.ready, b)
	default:
		b.held = true
		j.held = append(j.held, b)
	}
	j.markDirty()
}

func (b *block) checkChildren() {
	for _, child := range b.children {
		child.(*block).checkReadiness()
	}
}

func (b *block) prepare() {
	j := b.job
	if b.group != nil {
		b.group.active = insertByPriority(b.group.active, b)
	}
	op := &ops.PrepareBlock{Block: store.Block{
		Job: j.record.ID, Owner: j.record.Spec.Owner, Spec: b.spec, Recipe: j.record.Recipe(b.spec), Adaptive: b.adaptive, Recall: b.restoring,
		Seeding: j.record.Seeding(b.spec), Reuse: j.record.Spec.Reuse,
	}}
	for _, parent := range b.parents {
		op.Block.Parents = append(op.Block.Parents, parent.(*block).checkpoint)
	}
	b.cancelBackground = j.startBackground(op, func(err error) {
		switch {
		case b.state == backend.Preparing && err != nil:
			b.fail("its input", err)
		case b.state == backend.Preparing:
			b.run(op.Prepared)
		case err == nil: // it was cancelled, and keeps the figures of its checkpoint
			j.s.requestFile(ops.CloseInput{Input: op.Prepared.Input}, nil)
		}
		b.setRestoring(false)
	})
	b.checkChildren()
}

func (b *block) run(p *store.Prepared) {
	b.prepared, b.state = p, backend.Running
	b.setStderrBytes(p.Found.Stderr)
	b.checkpoint.Results, b.checkpoint.Bytes = p.Results, p.Found.Bytes
	b.progress = backend.Progress{Records: p.Input.Len, RecordsDone: p.Found.Records, Done: p.Found.Tasks, Resumed: p.Found.Tasks, WithFiles: p.Found.WithFiles}
	b.restoreSaved(p.Saved)
	if b.group != nil {
		b.gaps, b.uncut, b.cutTasks = p.Gaps, p.Input.Len-p.Found.Records, p.Found.Tasks
		slices.Reverse(b.gaps)
		b.commitCheckpoint()
		b.markAssignable()
		b.group.inheritSize(b)
	}
	b.job.emit(backend.Event{Kind: backend.BlockStarted, Block: b})
	b.restoreLeases(p.Leases)
	b.checkChildren()
	b.job.markDirty()
	b.finishIfComplete()
}

func (b *block) finishIfComplete() {
	switch {
	case b.state != backend.Running || b.openTasks > 0 || b.uncut > 0:
	case b.progress.Failed > 0:
		b.end(backend.Failed)
	case b.group != nil && b.spec.Post.IsZero():
		b.end(backend.Done)
	default:
		b.storeOutput()
	}
}

func (b *block) storeOutput() {
	b.state = backend.Finishing
	op := &ops.FinishBlock{Spec: b.spec, Prepared: b.prepared}
	b.cancelBackground = b.job.startBackground(op, func(err error) {
		switch {
		case b.state != backend.Finishing:
		case err != nil:
			b.fail("its output", err)
		default:
			b.checkpoint.Output = op.Output
			b.checkpoint.Bytes += op.Size
			b.end(backend.Done)
		}
	})
}

// fail ends a block whose input could not be read or whose output could not be made.
func (b *block) fail(what string, err error) {
	failure := backend.Failure{Block: b.spec.Name, Input: what, Reason: err.Error()}
	if step, ok := errors.AsType[*store.StepError](err); ok {
		o := step.Outcome
		failure = backend.Failure{Block: b.spec.Name, Input: step.Error(), ExitCode: o.ExitCode, Fault: o.Fault, Stderr: string(wire.ClipStderr(o.Stderr))}
	}
	b.job.addFailure(failure)
	b.end(backend.Failed)
}

func (b *block) end(state backend.State) {
	b.closeInput()
	if state == backend.Done {
		b.progress.RecordsDone = b.progress.Records
		b.checkpoint.Done = true
		b.commitCheckpoint()
	}
	b.setFinalState(state)
	b.job.emit(backend.Event{Kind: backend.BlockEnded, Block: b})
	b.checkChildren()
}

// setFinalState takes the block out of the work that is left. Unless it is done, its
// descendants go too, and stay Waiting.
func (b *block) setFinalState(state backend.State) {
	b.state = state
	b.job.unfinished--
	if b.group != nil {
		b.group.unfinished--
		b.group.active = remove(b.group.active, b)
	}
	for _, view := range b.children {
		child := view.(*block)
		if state == backend.Done {
			child.pendingParents--
		} else if child.failedAncestor == nil {
			child.failedAncestor = cmp.Or(b.failedAncestor, b)
			child.setFinalState(backend.Waiting)
		}
	}
	b.job.markDirty()
}

// cancel abandons a block that is under way when its job ends.
func (b *block) cancel() {
	if b.state == backend.Waiting || b.state == backend.Done || b.state == backend.Failed {
		return
	}
	b.state = backend.Cancelled
	b.setRestoring(false)
	if b.cancelBackground != nil {
		b.cancelBackground()
	}
	for b.leased.Len() > 0 {
		firstTask(&b.leased).close()
	}
	for b.waiting.Len() > 0 {
		firstTask(&b.waiting).close()
	}
}

func (b *block) closeInput() {
	if b.prepared != nil {
		b.progress = b.Progress()
		b.job.s.requestFile(ops.CloseInput{Input: b.prepared.Input}, nil)
		b.prepared, b.gaps, b.located = nil, nil, nil
	}
}
