package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/sched"
	"github.com/oddci/oddci/internal/msglog"
)

// subjectCounts is the number of messages on each of a job's subjects.
type subjectCounts map[string]uint64

func (c subjectCounts) sum() (messages uint64) {
	for _, count := range c {
		messages += count
	}
	return messages
}

// recoverJobs loads the journal's jobs, and fails those that have lost records.
func (e *Engine) recoverJobs(ctx context.Context) error {
	if err := e.rewindLedger(ctx); err != nil {
		return err
	}
	listed, err := e.journal.Counts(ctx, ">")
	if err != nil {
		return err
	}
	expected, found := e.journal.Expected(), map[uuid.UUID]subjectCounts{}
	for id := range expected {
		found[id] = subjectCounts{}
	}
	for subject, count := range listed {
		if id, err := journal.JobOf(subject); err == nil {
			if found[id] == nil {
				found[id] = subjectCounts{}
			}
			found[id][subject] = count
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(found), func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) }) {
		if err := e.recoverJob(ctx, id, found[id], expected[id]); err != nil {
			return fmt.Errorf("recovering job %s: %w", id, err)
		}
	}
	e.withScheduler(e.scheduler.ReleaseOrphans)
	return nil
}

// rewindLedger keeps new work from going without credit after the journal has lost its
// tail, whose sequence numbers are then used again.
func (e *Engine) rewindLedger(ctx context.Context) error {
	if e.config.Ledger == nil {
		return nil
	}
	end := e.journal.Claimed()
	cursor, err := e.config.Ledger.Cursor(ctx)
	if err != nil || cursor < end {
		return err
	}
	e.config.Log.Error().Msgf("the journal ends at message %d, and work is credited up to %d: check the disk", end-1, cursor)
	return e.config.Ledger.Credit(ctx, nil, end)
}

// recoverJob corrects found by what it reads, since the server also lists messages that it cannot read.
func (e *Engine) recoverJob(ctx context.Context, id uuid.UUID, found subjectCounts, expected journal.Count) error {
	notes := &msglog.Counter{Log: e.journal}
	record, err := journal.LoadJob(ctx, notes, id)
	found[journal.NotesOf(id)] = notes.Messages
	if errors.Is(err, backend.ErrNotFound) {
		switch {
		case found.sum() < expected.Messages, len(record.Blocks) > 0, record.End != nil, record.Damaged > 0 && found.sum() > 0:
			e.addLostJob(id, expected.Owner)
		case record.Damaged == 0: // a submission that was never acknowledged, or the rest of a deleted job
			return e.journal.Purge(ctx, journal.NotesOf(id))
		}
		return nil // the server does not purge a message that it cannot read
	} else if err != nil {
		return err
	}
	if record.End == nil {
		read, err := e.store.CountResults(ctx, record)
		if err != nil {
			return err
		}
		maps.Copy(found, read)
	}
	missing := expected.Messages - min(found.sum(), expected.Messages)
	// No count is stored until recovery is over, so a crash cannot lose the report.
	e.journal.SetMessages(id, found.sum())
	if missing > 0 || record.Damaged > 0 {
		if err := e.failDamaged(ctx, record, missing); err != nil {
			return err
		}
	}
	var j *job
	e.withScheduler(func() {
		j = e.addJob(record)
		if record.End != nil {
			e.markEnded(*record.End)
			return
		}
		e.scheduler.Recover(record)
		if e.config.CancelInterrupted {
			e.scheduler.Cancel(id)
		}
	})
	if j != nil && e.config.CancelInterrupted {
		return e.await(ctx, j.ended)
	}
	return e.Err()
}

// failDamaged ends a job that has lost some of its records. It can be resumed.
func (e *Engine) failDamaged(ctx context.Context, record *journal.Job, missing uint64) error {
	problem := fmt.Sprintf("the journal has lost records of this job (%d missing, %d damaged): "+
		"resume the job to run again what is lost, or restore the state directory from a backup", missing, record.Damaged)
	e.config.Log.Error().Stringer("job", record.ID).Msg(problem)
	record.ReopenBlocks()
	if _, err := e.store.CountResults(ctx, record); err != nil {
		return err
	}
	status := sched.StoppedStatus(record, backend.Failed)
	status.Error, status.Finished, record.End = problem, time.Now(), &status
	return e.store.Note(ctx, record.ID, journal.Note{End: &status, Damage: true})
}

// addLostJob lists a job whose spec is lost, until it is deleted.
func (e *Engine) addLostJob(id uuid.UUID, owner string) {
	const problem = "the journal has lost this job's spec: submit the job again and delete this one, or restore the state directory from a backup"
	e.config.Log.Error().Stringer("job", id).Msg(problem)
	record := &journal.Job{ID: id, Start: journal.Start{Spec: backend.JobSpec{Owner: owner}, Submitted: time.Unix(id.Time().UnixTime()).UTC()}}
	status := sched.StoppedStatus(record, backend.Failed)
	status.Error, status.Finished = problem, time.Now()
	e.withScheduler(func() {
		e.addJob(record).lost = true
		e.markEnded(status)
	})
}
