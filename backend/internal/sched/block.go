package sched

import (
	"container/list"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/internal/wire"
)

type block struct {
	job      *job
	crew     *crew // nil without tasks
	spec     *backend.BlockSpec
	index    int
	argBytes int
	priority float64
	adaptive bool
	tooLarge int64 // the fewest records of a task that has outgrown its limits; 0 if none has

	parents, children []backend.Block
	awaited           int    // parents that are not done
	doomedBy          *block // an ancestor that failed
	recalling         bool   // it is counted in Scheduler.recalling
	held              bool   // it is in job.held
	state             backend.State
	checkpoint        journal.Checkpoint
	progress          backend.Progress
	stopChore         func()

	prepared   *store.Prepared
	gaps       []store.Interval // uncut records, the next to cut last
	uncut      int64
	cutTasks   int64     // with the resumed ones
	open       int       // tasks that are cut, and neither durable nor failed
	waiting    list.List // tasks with fewer leases than they need
	leased     list.List // tasks with a lease, by their latest
	needed     int       // results that the open tasks lack
	distinct   int       // the most different boxes that one task has needed
	dealing    bool      // it is in crew.dealing
	turnaround time.Duration
}

// restore takes up a checkpoint. Unless that ends the block, it only supplies the
// figures for a status until the block's input has been read again.
func (b *block) restore(checkpoint journal.Checkpoint) {
	p := checkpoint.Progress
	b.progress = backend.Progress{Tasks: p.Tasks, Done: p.Done, Resumed: p.Done, Records: p.Records, RecordsDone: p.RecordsDone}
	b.checkpoint.Bytes = checkpoint.Bytes
	if checkpoint.Done && b.awaited == 0 {
		b.checkpoint = checkpoint
		b.conclude(backend.Done)
	} else if b.adaptive {
		b.progress.Tasks = estimateTasks(p.Done, p.RecordsDone, p.Records-p.RecordsDone)
	}
}

// conclude takes the block out of the work that is left.
func (b *block) conclude(state backend.State) {
	b.state = state
	b.job.unfinished--
	if b.crew != nil {
		b.crew.unfinished--
		b.crew.active = slices.DeleteFunc(b.crew.active, func(other *block) bool { return other == b })
	}
	for _, view := range b.children {
		if child := view.(*block); state == backend.Done {
			child.awaited--
		} else if child.doomedBy == nil {
			if child.doomedBy = b.doomedBy; b.doomedBy == nil {
				child.doomedBy = b
			}
			child.conclude(backend.Waiting)
		}
	}
	b.job.touch()
}

// consider asks whether a waiting block may start, or at least air its image.
func (b *block) consider() {
	if b.state != backend.Waiting || b.doomedBy != nil || b.held {
		return
	}
	readiness := backend.Held
	if planner := b.job.plugin.Planner; planner != nil {
		readiness = planner.Readiness(b)
	} else if b.awaited == 0 {
		readiness = backend.Ready
	}
	if readiness != backend.Held && b.crew != nil {
		b.crew.aired = true
	}
	switch {
	case b.awaited > 0:
	case readiness == backend.Ready:
		b.state, b.job.ready = backend.Preparing, append(b.job.ready, b)
	default:
		b.held, b.job.held = true, append(b.job.held, b)
	}
	b.job.touch()
}

func (b *block) considerChildren() {
	for _, child := range b.children {
		child.(*block).consider()
	}
}

func (b *block) prepare() {
	j := b.job
	if b.crew != nil {
		b.crew.active = insertByPriority(b.crew.active, b)
	}
	request := store.Block{Job: j.record.ID, Owner: j.record.Spec.Owner, Spec: b.spec, Recipe: j.record.Recipe(b.spec), Adaptive: b.adaptive, Recall: b.recalling}
	for _, parent := range b.parents {
		request.Parents = append(request.Parents, parent.(*block).checkpoint)
	}
	b.stopChore = j.s.Host.Go(j.record.ID, func(ctx context.Context) func() {
		prepared, err := j.s.Store.Prepare(ctx, request)
		return func() {
			defer b.setRecalling(false)
			switch b.prepared = prepared; {
			case b.state != backend.Preparing:
				b.closeInput()
			case err != nil:
				b.failChore("its input", err)
			default:
				b.run()
			}
		}
	})
	b.considerChildren()
}

func insertByPriority(blocks []*block, b *block) []*block {
	place, _ := slices.BinarySearchFunc(blocks, b, byPriority)
	return slices.Insert(blocks, place, b)
}

func (b *block) run() {
	p := b.prepared
	b.state, b.checkpoint.Results, b.checkpoint.Bytes = backend.Running, p.Results, p.Found.Bytes
	b.progress = backend.Progress{Records: p.Input.Len, RecordsDone: p.Found.Records, Done: p.Found.Tasks, Resumed: p.Found.Tasks}
	if b.crew != nil {
		b.gaps, b.uncut, b.cutTasks = p.Gaps, p.Input.Len-p.Found.Records, p.Found.Tasks
		slices.Reverse(b.gaps)
		b.noteCheckpoint()
		b.offer()
		b.crew.inheritSize(b)
	}
	b.job.emit(backend.Event{Kind: backend.BlockStarted, Block: b})
	b.recall(p.Leases)
	b.considerChildren()
	b.job.touch()
	b.finishIfSettled()
}

func (b *block) noteCheckpoint() {
	b.checkpoint.Progress = b.Progress()
	checkpoint := b.checkpoint
	b.job.note(journal.Note{Block: &checkpoint}, nil)
}

func (b *block) finishIfSettled() {
	switch {
	case b.state != backend.Running || b.open > 0 || b.uncut > 0:
	case b.progress.Failed > 0:
		b.end(backend.Failed)
	case b.crew != nil && b.spec.Post.IsZero():
		b.end(backend.Done)
	default:
		b.finish()
	}
}

func (b *block) finish() {
	b.state = backend.Finishing
	s, prepared := b.job.s, b.prepared
	b.stopChore = s.Host.Go(b.job.record.ID, func(ctx context.Context) func() {
		output, size, err := s.Store.Finish(ctx, b.spec, prepared)
		return func() {
			switch {
			case b.state != backend.Finishing:
			case err != nil:
				b.failChore("its output", err)
			default:
				b.checkpoint.Output, b.checkpoint.Bytes = output, b.checkpoint.Bytes+size
				b.end(backend.Done)
			}
		}
	})
}

func (b *block) failChore(what string, err error) {
	failure := backend.Failure{Block: b.spec.Name, Input: what, Reason: err.Error()}
	if step, ok := errors.AsType[*store.StepError](err); ok {
		o := step.Outcome
		failure = backend.Failure{Block: b.spec.Name, Input: step.Error(), ExitCode: o.ExitCode, Fault: o.Fault, Stderr: string(wire.ClipStderr(o.Stderr))}
	}
	b.job.report(failure)
	b.end(backend.Failed)
}

func (b *block) end(state backend.State) {
	b.closeInput()
	if state == backend.Done {
		b.progress.RecordsDone = b.progress.Records
		b.checkpoint.Done = true
		b.noteCheckpoint()
	}
	b.conclude(state)
	b.job.emit(backend.Event{Kind: backend.BlockEnded, Block: b})
	b.considerChildren()
}

// stop abandons a block that is under way when its job ends.
func (b *block) stop() {
	if b.state == backend.Waiting || b.state == backend.Done || b.state == backend.Failed {
		return
	}
	b.state = backend.Cancelled
	b.setRecalling(false)
	if b.stopChore != nil {
		b.stopChore()
	}
	for b.leased.Len() > 0 {
		b.leased.Front().Value.(*task).settle()
	}
	for b.waiting.Len() > 0 {
		b.waiting.Front().Value.(*task).settle()
	}
}

func (b *block) closeInput() {
	if b.prepared != nil {
		b.progress = b.Progress()
		b.prepared.Input.Close()
		b.prepared, b.gaps = nil, nil
	}
}
