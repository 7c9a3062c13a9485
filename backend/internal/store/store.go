// Package store does the scheduler's blocking work: it reads a block's input,
// finds the results that can be reused, commits new ones, runs pre and post
// programs, and joins outputs.
package store

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
)

// Store is safe for concurrent use.
type Store struct {
	Log     msglog.Log
	Saved   msglog.Log // the tasks' checkpoints
	Blobs   *Blobs
	Runner  box.Runner // may be nil
	TempDir string
	// MaxUnpacked bounds the bytes that one compressed input may unpack to; 0 is no limit.
	MaxUnpacked int64

	lastProgram atomic.Pointer[box.Program]
}

// Write is something to commit: a note, a result, a change of checkpoints or, with none,
// only a place in the order.
type Write struct {
	Job    uuid.UUID
	Note   *journal.Note
	Result *Result
	Saved  *SavedChange
}

// Result is an entry whose input is not yet digested and whose output is in a
// spool, which Commit closes.
type Result struct {
	Subject, Owner string
	Entry          journal.Entry
	Block          *Prepared
	Span           records.Span
	Output         records.Spool
}

// Commit stores the writes in few records. No note overtakes an earlier result.
func (s *Store) Commit(ctx context.Context, writes []Write) error {
	open := batches{log: s.Log}
	var saved []*SavedChange
	for _, w := range writes {
		var err error
		switch {
		case w.Result != nil:
			err = open.addResult(ctx, w.Result)
		case w.Note != nil:
			if err = open.flush(ctx); err == nil {
				err = s.Note(ctx, w.Job, *w.Note)
			}
		case w.Saved != nil:
			saved = append(saved, w.Saved)
		}
		if err != nil {
			return err
		}
	}
	// Checkpoints go last, so that none is removed before its task's result is stored.
	err := open.flush(ctx)
	for i := 0; i < len(saved) && err == nil; i++ {
		err = s.changeSaved(ctx, saved[i])
	}
	return err
}

// Note stores one note.
func (s *Store) Note(ctx context.Context, job uuid.UUID, note journal.Note) error {
	note.Format = journal.NoteFormat
	record, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return msglog.Write(ctx, s.Log, journal.NotesOf(job), record)
}
