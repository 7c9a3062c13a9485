package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
)

// followEvery is how often a followed job is searched for new results.
const followEvery = 100 * time.Millisecond

// Status implements [backend.Jobs].
func (e *Engine) Status(ctx context.Context, id uuid.UUID) (status backend.JobStatus, err error) {
	var running bool
	ran := e.withScheduler(func() { status, running = e.scheduler.Status(id, true) })
	if !ran {
		return status, cmp.Or(e.Err(), errClosed)
	}
	if running {
		return status, nil
	}
	j, err := e.lookUp(id)
	if err != nil {
		return status, err
	}
	record, err := journal.LoadJob(ctx, e.store.Log, id)
	switch {
	case err == nil && record.End != nil:
		return *record.End, nil
	case err != nil && !errors.Is(err, backend.ErrNotFound):
		return status, err
	}
	if now, _ := e.lookUp(id); now != j || e.isRunning(j) {
		return e.Status(ctx, id) // it has just been resumed or deleted
	}
	return j.summary, nil // the journal has lost its start or its end
}

func (e *Engine) load(ctx context.Context, id uuid.UUID) (*journal.Job, error) {
	j, err := e.lookUp(id)
	if err != nil {
		return nil, err
	}
	if j.lost {
		return nil, fmt.Errorf("%w: %s", journal.NoSuchJob(id), j.summary.Error)
	}
	return journal.LoadJob(ctx, e.store.Log, id)
}

// List implements [backend.Jobs].
func (e *Engine) List(context.Context) (all []backend.JobStatus, err error) {
	ran := e.withScheduler(func() {
		for id, j := range e.jobs {
			status := j.summary
			if j.running() {
				status, _ = e.scheduler.Status(id, false)
			}
			all = append(all, status)
		}
	})
	if !ran {
		return nil, cmp.Or(e.Err(), errClosed)
	}
	slices.SortFunc(all, func(a, b backend.JobStatus) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	return all, nil
}

// Wait implements [backend.Jobs].
func (e *Engine) Wait(ctx context.Context, id uuid.UUID) (backend.JobStatus, error) {
	for {
		j, err := e.lookUp(id)
		if err == nil {
			err = e.await(ctx, j.ended)
		}
		if err != nil {
			return backend.JobStatus{State: backend.Running}, err
		}
		status, err := e.Status(ctx, id)
		if err != nil || status.State != backend.Running { // otherwise it has been resumed
			return status, err
		}
	}
}

// Spec implements [backend.Jobs].
func (e *Engine) Spec(ctx context.Context, id uuid.UUID) (backend.JobSpec, error) {
	record, err := e.load(ctx, id)
	if err != nil {
		return backend.JobSpec{}, err
	}
	return record.Spec, nil
}

// Output implements [backend.Jobs].
func (e *Engine) Output(ctx context.Context, id uuid.UUID, w io.Writer) error {
	record, err := e.load(ctx, id)
	if err != nil {
		return err
	}
	return e.store.JobOutput(ctx, record, w)
}

// Results implements [backend.Jobs].
func (e *Engine) Results(ctx context.Context, id uuid.UUID, options backend.ResultOptions, w io.Writer) error {
	record, err := e.load(ctx, id)
	if err != nil {
		return err
	}
	if !options.Follow || options.Files {
		return e.store.Results(ctx, record, options, w)
	}
	j, err := e.lookUp(id)
	if err != nil {
		return err
	}
	return e.store.Follow(ctx, record, options.Block, func() (running bool, err error) {
		select {
		case <-j.ended:
			return false, nil
		case <-time.After(followEvery):
			return true, nil
		case <-ctx.Done():
			return false, ctx.Err()
		case <-e.ctx.Done():
			return false, e.Err()
		}
	}, w)
}

// FindReceipt returns the owner's job that was submitted with a key, or [uuid.Nil].
func (e *Engine) FindReceipt(owner, key string) (id uuid.UUID, receipt backend.Receipt, err error) {
	ran := e.withScheduler(func() {
		for candidate, j := range e.jobs {
			if j.owner == owner && j.receipt.Key == key {
				id, receipt = candidate, j.receipt
			}
		}
	})
	if !ran {
		err = cmp.Or(e.Err(), errClosed)
	}
	return id, receipt, err
}

// Log implements [backend.Jobs].
func (e *Engine) Log(ctx context.Context, id uuid.UUID) iter.Seq2[backend.TaskRecord, error] {
	record, err := e.load(ctx, id)
	if err != nil {
		return func(yield func(backend.TaskRecord, error) bool) { yield(backend.TaskRecord{}, err) }
	}
	return e.store.TaskLog(ctx, record)
}

// RunningOn returns the running jobs of each instance that a user provisioned, the oldest first.
func (e *Engine) RunningOn() map[uuid.UUID][]uuid.UUID {
	e.mu.Lock()
	defer e.mu.Unlock()
	jobs := map[uuid.UUID][]uuid.UUID{}
	for id, j := range e.jobs {
		if j.running() && j.instance != uuid.Nil {
			jobs[j.instance] = append(jobs[j.instance], id)
		}
	}
	for _, ids := range jobs {
		slices.SortFunc(ids, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	}
	return jobs
}

// Names returns the [backend.JobSpec.Names] of a job, which the caller must not change.
func (e *Engine) Names(id uuid.UUID) backend.Names {
	j, err := e.lookUp(id)
	if err != nil {
		return nil
	}
	return j.names
}
