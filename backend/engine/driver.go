package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// commitEvery spaces commits that follow each other, so that each sync of the disk
// carries more results (group commit).
const commitEvery = 4 * time.Millisecond

// withScheduler runs calls into the scheduler, unless the engine is closing.
func (e *Engine) withScheduler(calls func()) (ran bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing {
		return false
	}
	e.scheduler.SetTime(time.Now())
	calls()
	e.wakeDriver.Notify()
	return true
}

func (e *Engine) receive(message *nats.Msg) {
	if id, ok := wire.BoxOf(message.Subject); ok {
		e.receiveFrom(id, message.Data)
	}
}

func (e *Engine) receiveFrom(id box.ID, message []byte) {
	guard, expected := e.config.Guard, false
	if guard == nil || guard.Admits(id) {
		expected = e.deliver(id, message)
	}
	if guard != nil && !expected {
		guard.Charge(id, len(message))
	}
}

// deliver waits while the driver is behind, so that messages queue up in the subscription,
// which has a limit.
func (e *Engine) deliver(id box.ID, message []byte) (expected bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for !e.closing && e.scheduler.BatchFull() {
		e.batchTaken.Wait()
	}
	if e.closing {
		return false
	}
	e.scheduler.SetTime(time.Now())
	e.wakeDriver.Notify()
	return e.scheduler.Receive(id, message)
}

// inbox holds the pool's events. With a lock of its own it never makes the pool wait for the scheduler.
type inbox struct {
	mu    sync.Mutex
	calls []func()
}

func (e *Engine) post(call func()) {
	e.inbox.mu.Lock()
	e.inbox.calls = append(e.inbox.calls, call)
	e.inbox.mu.Unlock()
	e.wakeDriver.Notify()
}

func (in *inbox) take() []func() {
	in.mu.Lock()
	defer in.mu.Unlock()
	calls := in.calls
	in.calls = nil
	return calls
}

// drive advances the scheduler and does what it asks for, again and again. Once the engine is
// closing, it only finishes the commits and the releases that were asked for.
func (e *Engine) drive() {
	alarm := time.NewTimer(0)
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-e.wakeDriver:
		case <-alarm.C:
		}
		batch, closing := e.advance(alarm)
		calls := e.env.Transfer(e.ctx, &batch, e.send)
		if len(calls) > 0 {
			e.withScheduler(func() { runAll(calls) })
		}
		e.mu.Lock()
		e.dispatch(&batch)
		flushed := closing && e.uncommitted == 0 && !e.scheduler.Releasing()
		e.mu.Unlock()
		if flushed {
			e.stop(errClosed)
		}
	}
}

func (e *Engine) advance(alarm *time.Timer) (batch ops.Batch, closing bool) {
	events := e.inbox.take()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.recovered && !e.closing {
		e.scheduler.SetTime(time.Now())
		runAll(events)
		e.scheduler.Advance()
		if due, ok := e.scheduler.Deadline(); ok {
			alarm.Reset(time.Until(due))
		}
	}
	e.batchTaken.Broadcast()
	return e.scheduler.TakeBatch(), e.closing
}

func runAll(calls []func()) {
	for _, call := range calls {
		call()
	}
}

func (e *Engine) send(id box.ID, message []byte) {
	if relay := e.config.Relay; relay != nil && relay.Send(id, message) {
		return
	}
	// The protocol repeats whatever is lost, here or further on.
	_ = e.config.Boxes.Publish(wire.Leases.Subject(id), message)
}

// dispatch hands a batch's long operations to other goroutines. The caller holds the lock.
func (e *Engine) dispatch(batch *ops.Batch) {
	for i := range batch.Commits {
		w := &batch.Commits[i].Write
		if w.Note != nil && w.Note.Block != nil && !w.Note.Block.Output.IsZero() {
			e.keepBlob(e.jobs[w.Job], w.Note.Block.Output)
		}
	}
	if len(batch.Commits) > 0 {
		e.commits = append(e.commits, batch.Commits...)
		e.uncommitted += len(batch.Commits)
		e.wakeCommitter.Notify()
	}
	for _, request := range batch.Background {
		j := e.jobs[request.Job]
		j.background.Add(1)
		e.goroutines.Go(func() {
			defer j.background.Done()
			e.runBackground(request)
		})
	}
	for _, request := range batch.Pool {
		e.goroutines.Go(func() { e.callPool(request) })
	}
}

func (e *Engine) runBackground(request ops.Background) {
	ctx, cancel := context.WithCancel(request.Context)
	defer cancel()
	defer context.AfterFunc(e.ctx, cancel)()
	err := e.backgroundSlots.Acquire(ctx, 1)
	if err == nil {
		err = request.Op.Do(ctx, e.env)
		e.backgroundSlots.Release(1)
	}
	if e.ctx.Err() == nil { // otherwise the error is the engine's, and no fault of the job
		e.withScheduler(func() { request.Done(err) })
	}
}

// callPool tells the scheduler also while the engine is closing, since a release may wait for this call.
func (e *Engine) callPool(request ops.Request) {
	err := request.Op.Do(e.ctx, e.env)
	if err != nil && e.ctx.Err() == nil {
		e.config.Log.Warn().Err(err).Msg("an instance could not be opened, changed or released")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.scheduler.SetTime(time.Now())
	request.Done(err)
	e.wakeDriver.Notify()
}

// commit stores all that has been asked for since the last commit, again and again.
func (e *Engine) commit() {
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-e.wakeCommitter:
		}
		e.mu.Lock()
		commits := e.commits
		e.commits = nil
		e.mu.Unlock()
		next := time.Now().Add(commitEvery)
		if err := e.env.Commit(e.ctx, commits); err != nil {
			e.failJournal(err)
			return
		}
		e.reportDurable(commits)
		if len(commits) > 1 {
			e.sleep(time.Until(next))
		}
	}
}

func (e *Engine) reportDurable(commits []ops.Commit) {
	e.withScheduler(func() {
		for i := range commits {
			if durable := commits[i].Durable; durable != nil {
				durable()
			}
		}
	})
	e.mu.Lock()
	e.uncommitted -= len(commits)
	e.mu.Unlock()
	e.wakeDriver.Notify()
	e.wakeCrediter.Notify()
}

func (e *Engine) failJournal(err error) {
	if e.ctx.Err() == nil {
		e.config.Log.Error().Err(err).Msg("the backend stops, because it cannot write its journal")
	}
	e.beginClosing()
	e.stop(fmt.Errorf("writing the journal: %w", err))
}
