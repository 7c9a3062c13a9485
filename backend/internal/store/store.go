// Package store does the scheduler's blocking work: it reads a block's input,
// finds the results that can be reused, commits new ones, runs pre and post
// programs, and joins outputs.
package store

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
)

// Store is safe for concurrent use.
type Store struct {
	Log     journal.Log
	Blobs   *journal.Blobs
	Runner  box.Runner // may be nil
	TempDir string

	lastProgram atomic.Pointer[box.Program]
}

// Write is something to commit: a note, a result or, with neither, only a place
// in the order.
type Write struct {
	Job    uuid.UUID
	Note   *journal.Note
	Result *Result
}

// Result is an entry whose input is not yet digested and whose output is in a
// spool, which Commit closes.
type Result struct {
	Subject, Owner string
	Entry          journal.Entry
	Input          *records.Input
	Span           records.Span
	Output         records.Spool
}

// Commit stores the writes in few records. No note overtakes an earlier write.
func (s *Store) Commit(ctx context.Context, writes []Write) error {
	open := batches{log: s.Log}
	for _, w := range writes {
		var err error
		if w.Result != nil {
			err = open.addResult(ctx, w.Result)
		} else if w.Note != nil {
			if err = open.flush(ctx); err == nil {
				err = s.Note(ctx, w.Job, *w.Note)
			}
		}
		if err != nil {
			return err
		}
	}
	return open.flush(ctx)
}

// Note stores one note.
func (s *Store) Note(ctx context.Context, job uuid.UUID, note journal.Note) error {
	record, err := json.Marshal(note)
	if err != nil {
		return err
	}
	return journal.Write(ctx, s.Log, journal.NotesOf(job), record)
}

// batches gathers entries by subject.
type batches struct {
	log      journal.Log
	subjects []string
	records  map[string][]byte
	size     int
}

func (b *batches) addResult(ctx context.Context, r *Result) error {
	defer r.Output.Close()
	if r.Entry.IsResult() {
		sum, err := r.Input.Sum(r.Span)
		if err != nil {
			return err
		}
		r.Entry.Sum = journal.InputSum(sum[:])
	}
	if _, err := r.Output.ReadAt(b.add(r.Subject, r.Owner, &r.Entry), 0); err != nil {
		return err
	}
	return b.flushIfFull(ctx)
}

// add appends an entry, and returns the room for its output.
func (b *batches) add(subject, owner string, entry *journal.Entry) []byte {
	if b.records == nil {
		b.records = map[string][]byte{}
	}
	record, open := b.records[subject]
	if b.size -= len(record); !open {
		b.subjects, record = append(b.subjects, subject), journal.StartBatch(owner)
	}
	record = entry.Append(record)
	start, size := len(record), int(entry.OutputBytes)
	record = slices.Grow(record, size)[:start+size]
	b.records[subject], b.size = record, b.size+len(record)
	return record[start:]
}

func (b *batches) flushIfFull(ctx context.Context) error {
	if b.size < journal.PartBytes*2/3 {
		return nil
	}
	return b.flush(ctx)
}

func (b *batches) flush(ctx context.Context) error {
	for _, subject := range b.subjects {
		if err := journal.Write(ctx, b.log, subject, b.records[subject]); err != nil {
			return err
		}
	}
	*b = batches{log: b.log}
	return nil
}
