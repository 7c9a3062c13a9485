package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/internal/blobstore"
)

const (
	creditEvery = 250 * time.Millisecond
	creditRetry = time.Second
	countEvery  = 500 * time.Millisecond
	sweepEvery  = 5 * time.Minute
)

// creditAndSweep credits accepted work and deletes what nothing needs.
func (e *Engine) creditAndSweep() {
	sweeps, opened := time.After(0), time.Now()
	e.wakeCrediter.Notify()
	for {
		var err error
		select {
		case <-e.ctx.Done():
			return
		case <-e.wakeCrediter:
			err = e.credit(e.ctx)
			if err != nil {
				e.wakeCrediter.Notify()
				e.sleep(creditRetry)
			}
			e.sleep(creditEvery)
		case <-sweeps:
			// When the blobs of an earlier engine were stored is not known.
			err = e.sweep(e.ctx, time.Since(opened) > blobGrace)
			sweeps = time.After(sweepEvery)
		}
		if err != nil && e.ctx.Err() == nil {
			e.config.Log.Warn().Err(err).Msg("crediting work or freeing disk failed; trying again later")
		}
	}
}

// storeCounts stores the journal's counts as they change, and once more when the engine stops.
func (e *Engine) storeCounts() {
	for stopped := false; !stopped; e.sleep(countEvery) {
		select {
		case <-e.journal.Changed():
		case <-e.ctx.Done():
			stopped = true
		}
		err := e.journal.StoreCounts(context.WithoutCancel(e.ctx))
		if err != nil && !errors.Is(err, ErrSuperseded) {
			e.config.Log.Warn().Err(err).Msg("the journal's counts are not stored yet")
		}
	}
}

func (e *Engine) credit(ctx context.Context) error {
	if e.config.Ledger == nil {
		return nil
	}
	e.crediting.Lock()
	defer e.crediting.Unlock()
	return e.store.Credit(ctx, e.config.Ledger)
}

// purge deletes from the journal, once all work in it is credited.
func (e *Engine) purge(ctx context.Context, filter string) error {
	if err := e.credit(ctx); err != nil {
		return err
	}
	return e.store.Log.Purge(ctx, filter)
}

// Delete implements [backend.Jobs].
func (e *Engine) Delete(ctx context.Context, id uuid.UUID) error {
	if err := e.admin.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.admin.Release(1)
	j, err := e.lookUp(id)
	if err != nil {
		return err
	}
	if e.isRunning(j) {
		return backend.ErrRunning
	}
	j.background.Wait()
	// The notes go first: what a crash leaves of the rest, the next sweep removes.
	if err := e.purge(ctx, journal.NotesOf(id)); err != nil {
		return err
	}
	e.mu.Lock()
	delete(e.jobs, id)
	e.mu.Unlock()
	if err := e.store.Log.Purge(ctx, journal.ResultsOf(id)); err != nil {
		return err
	}
	if err := e.store.Saved.Purge(ctx, journal.SavedOfJob(id)); err != nil {
		return err
	}
	return e.deleteUnused(ctx, slices.Collect(maps.Keys(j.blobs)))
}

func (e *Engine) sweep(ctx context.Context, blobsToo bool) error {
	if err := e.admin.Acquire(ctx, 1); err != nil {
		return err
	}
	defer e.admin.Release(1)
	subjects, err := e.store.Log.Subjects(ctx, journal.AllResults)
	if err != nil {
		return err
	}
	byJob := map[uuid.UUID][]string{}
	for _, subject := range subjects {
		if id, err := journal.JobOf(subject); err == nil {
			byJob[id] = append(byJob[id], subject)
		}
	}
	for id, subjects := range byJob {
		if err := e.purgeUnusedResults(ctx, id, subjects); err != nil {
			return err
		}
	}
	if err := e.purgeUnusedSaved(ctx); err != nil || !blobsToo {
		return err
	}
	digests, err := e.store.Blobs.Store.List(ctx, blobstore.Backend)
	if err != nil {
		return err
	}
	return e.deleteUnused(ctx, digests)
}

// purgeUnusedResults purges the results of a deleted job, and those of a done job's earlier
// versions. Until a job is done, a change that is undone may still reuse them.
func (e *Engine) purgeUnusedResults(ctx context.Context, id uuid.UUID, subjects []string) error {
	needed := map[string]bool{}
	j, _ := e.lookUp(id) // nil for a deleted job
	if j != nil {
		if e.isRunning(j) || j.summary.State != backend.Done || !j.mayHaveUnused {
			return nil
		}
		record, err := journal.LoadJob(ctx, e.store.Log, id)
		if err != nil {
			return err
		}
		for _, checkpoint := range record.Blocks {
			needed[checkpoint.Results] = true
		}
	}
	for _, subject := range subjects {
		if needed[subject] {
			continue
		}
		if err := e.purge(ctx, subject); err != nil {
			return err
		}
	}
	if j != nil {
		j.mayHaveUnused = false
	}
	return nil
}

// purgeUnusedSaved purges the checkpoints that a crash or a change has left in jobs which are done or deleted.
func (e *Engine) purgeUnusedSaved(ctx context.Context) error {
	subjects, err := e.store.Saved.Subjects(ctx, journal.AllSaved)
	for i := 0; i < len(subjects) && err == nil; i++ {
		id, _ := journal.JobOf(subjects[i]) // a damaged subject has no job
		if j, _ := e.lookUp(id); j == nil || !e.isRunning(j) && j.summary.State == backend.Done {
			err = e.store.Saved.Purge(ctx, subjects[i])
		}
	}
	return err
}
