package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
)

// job is what stays in memory of every job, running or not. Resuming it makes a new one.
type job struct {
	summary       backend.JobStatus // once it has ended
	owner         string
	receipt       backend.Receipt
	instance      uuid.UUID // of the user's
	names         backend.Names
	blobs         map[box.Digest]struct{}
	ended         chan struct{}
	background    sync.WaitGroup
	lost          bool // the journal has lost its spec, so only the summary is known
	mayHaveUnused bool // it may have results that none of its blocks needs
}

func (e *Engine) keepBlob(j *job, digest box.Digest) {
	j.blobs[digest] = struct{}{}
	delete(e.graceFrom, digest)
}

func (j *job) running() bool { return j.summary.State == "" }

// addJob makes the job known. The caller holds the lock.
func (e *Engine) addJob(record *journal.Job) *job {
	j := &job{owner: record.Spec.Owner, receipt: record.Receipt, blobs: map[box.Digest]struct{}{}, ended: make(chan struct{}), mayHaveUnused: true}
	j.instance, j.names = record.Spec.Instance, record.Spec.Names
	e.journal.SetOwner(record.ID, record.Spec.Owner)
	for _, digest := range record.Digests() {
		e.keepBlob(j, digest)
	}
	e.jobs[record.ID] = j
	return j
}

// markEnded is called with the lock held.
func (e *Engine) markEnded(status backend.JobStatus) {
	j := e.jobs[status.ID]
	j.summary = status
	j.summary.JobDetail = backend.JobDetail{}
	close(j.ended)
	e.store.ForgetProgram()
	e.config.Log.Debug().Stringer("job", status.ID).Str("state", string(status.State)).Msg("job ended")
}

func (e *Engine) lookUp(id uuid.UUID) (*job, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if j := e.jobs[id]; j != nil {
		return j, nil
	}
	return nil, journal.NoSuchJob(id)
}

// Submit implements [backend.Jobs].
func (e *Engine) Submit(ctx context.Context, spec backend.JobSpec) (uuid.UUID, error) {
	return e.SubmitWithReceipt(ctx, spec, backend.Receipt{})
}

// SubmitWithReceipt stores the receipt in the same write as the job, for [Engine.FindReceipt].
func (e *Engine) SubmitWithReceipt(ctx context.Context, spec backend.JobSpec, receipt backend.Receipt) (uuid.UUID, error) {
	if err := spec.Validate(); err != nil {
		return uuid.Nil, err
	}
	if err := e.admin.Acquire(ctx, 1); err != nil {
		return uuid.Nil, err
	}
	defer e.admin.Release(1)
	record := &journal.Job{ID: uuid.Must(uuid.NewV7()), Start: journal.NewStart(spec, rand.Uint64())}
	record.Submitted, record.Receipt = time.Now().UTC(), receipt
	if err := e.check(ctx, &spec); err != nil {
		return uuid.Nil, err
	}
	if err := e.start(record); err != nil {
		return uuid.Nil, err
	}
	return record.ID, nil
}

// check refuses a spec whose blobs or instance are not what it says.
func (e *Engine) check(ctx context.Context, spec *backend.JobSpec) error {
	checked := map[box.Digest]bool{}
	for _, digest := range spec.Digests() {
		if checked[digest] {
			continue
		}
		checked[digest] = true
		_, err := e.store.Blobs.Size(ctx, digest)
		if errors.Is(err, backend.ErrNotFound) {
			return backend.MissingBlob(digest)
		}
		if err != nil {
			return err
		}
	}
	if spec.Instance == uuid.Nil {
		return nil
	}
	info, err := e.config.Pool.Describe(ctx, spec.Instance)
	switch {
	case errors.Is(err, box.ErrNoInstance):
		return &backend.SpecError{Problem: fmt.Sprintf("there is no instance %s: provision one, or give a size instead", spec.Instance)}
	case errors.Is(err, box.ErrInvalidInstance):
		return &backend.SpecError{Problem: err.Error()}
	case err != nil:
		return err
	}
	for i := range spec.Blocks {
		if b := &spec.Blocks[i]; b.HasTasks() && journal.ImageKey(b.Image) != journal.ImageKey(info.Image) {
			return &backend.SpecError{Block: b.Name, Problem: fmt.Sprintf("instance %s holds another image: use that one, or give a size instead", spec.Instance)}
		}
	}
	return nil
}

// start runs a job. It waits until that is durable even if its caller gives up,
// who would otherwise not know whether there is a job.
func (e *Engine) start(record *journal.Job) (err error) {
	record.Spec, err = journal.CopySpec(record.Spec)
	if err != nil {
		return err
	}
	durable := make(chan struct{})
	ran := e.withScheduler(func() {
		err = e.scheduler.Start(record, func() { close(durable) })
		if err == nil {
			e.addJob(record)
		}
	})
	if !ran {
		return errClosed
	}
	if err != nil {
		return err
	}
	return e.await(e.ctx, durable)
}

// Cancel implements [backend.Jobs].
func (e *Engine) Cancel(ctx context.Context, id uuid.UUID) error {
	j, err := e.lookUp(id)
	if err != nil {
		return err
	}
	e.withScheduler(func() { e.scheduler.Cancel(id) })
	return e.await(ctx, j.ended)
}

// Resume implements [backend.Jobs]. A running job is restarted only if the options
// change it.
func (e *Engine) Resume(ctx context.Context, id uuid.UUID, options backend.ResumeOptions) error {
	if err := e.admin.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.admin.Release(1)
	j, err := e.lookUp(id)
	if err != nil {
		return err
	}
	// A trial on a copy refuses bad options before a running job is disturbed.
	trial, changed, err := e.loadResumed(ctx, id, options)
	if err == nil {
		err = e.check(ctx, &trial.Spec)
	}
	if err != nil || e.isRunning(j) && !changed {
		return err
	}
	if err := e.Cancel(ctx, id); err != nil {
		return err
	}
	j.background.Wait()
	record, _, err := e.loadResumed(ctx, id, options)
	if err == nil {
		_, err = e.store.CountResults(ctx, record)
	}
	if err == nil {
		err = e.start(record)
	}
	if err != nil {
		return err
	}
	return e.deleteUnused(ctx, slices.Collect(maps.Keys(j.blobs)))
}

func (e *Engine) loadResumed(ctx context.Context, id uuid.UUID, options backend.ResumeOptions) (record *journal.Job, changed bool, err error) {
	record, err = e.load(ctx, id)
	if err != nil {
		return nil, false, err
	}
	before := record.Spec
	err = record.Resume(options)
	if err == nil {
		record.Spec, err = journal.CopySpec(record.Spec)
	}
	return record, options.From != "" || !reflect.DeepEqual(before, record.Spec), err
}

func (e *Engine) isRunning(j *job) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return j.running()
}
