package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/technical"
)

// errMalformed marks a record of results that cannot be parsed. Reading goes on after it.
var errMalformed = fmt.Errorf("%w: a record of results is malformed", msglog.ErrDamaged)

// entries yields a subject's entries in the order of their commits. It skips malformed
// records up to the sequence number reported.
func entries(ctx context.Context, log msglog.Log, subject string, reported uint64) iter.Seq2[*journal.Entry, error] {
	return func(yield func(*journal.Entry, error) bool) {
		if subject == "" {
			return
		}
		for record, err := range msglog.Read(ctx, log, subject, 0) {
			batch, err := parseRecord(record, err, reported)
			if err != nil && !yield(nil, err) {
				return
			}
			for i := range batch {
				if !yield(&batch[i], nil) {
					return
				}
			}
		}
	}
}

// parseRecord returns the entries of a record that was read with readErr.
func parseRecord(record msglog.Message, readErr error, reported uint64) (batch []journal.Entry, err error) {
	if err = readErr; err == nil {
		_, batch, err = journal.ParseBatch(record.Data)
	}
	switch {
	case !errors.Is(err, msglog.ErrDamaged) || errors.Is(err, msglog.ErrUnreadable):
		return batch, err
	case record.Sequence <= reported:
		return nil, nil
	}
	return batch, errMalformed
}

// wellFormed yields the entries that can be parsed. The tasks of the others lack a result.
func (s *Store) wellFormed(ctx context.Context, subject string) iter.Seq2[*journal.Entry, error] {
	return entries(ctx, s.Log, subject, math.MaxUint64)
}

// rerunHint adds the next step to an error for a block's lost results or output.
func rerunHint(block string, err error) error {
	if errors.Is(err, msglog.ErrDamaged) || errors.Is(err, blobstore.ErrNotFound) {
		advice := technical.Or("resume the job with --from-block "+block+", or restore the state directory from a backup", "run that block again")
		return fmt.Errorf("the results of block %s: %w: %w", block, err, advice)
	}
	return err
}

// checkComplete returns an error if a block that has run all its tasks lacks results.
func checkComplete(found, records int64) error {
	if found != records {
		return fmt.Errorf("%w: some of its %d records have lost their result", msglog.ErrDamaged, records)
	}
	return nil
}

// eachResult visits the entries that are results.
func (s *Store) eachResult(ctx context.Context, subject string, visit func(*journal.Entry) error) error {
	for entry, err := range s.wellFormed(ctx, subject) {
		if err == nil && entry.IsResult() {
			err = visit(entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
