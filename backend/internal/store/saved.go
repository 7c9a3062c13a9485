package store

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/internal/msglog"
)

// SavedChange stores a task's checkpoint, removes one, or does both in that order.
type SavedChange struct {
	Add, Remove *journal.Saved
	Content     records.Spool // of Add; Commit closes it
}

func (s *Store) changeSaved(ctx context.Context, change *SavedChange) error {
	defer change.Content.Close()
	if change.Add != nil {
		content, err := io.ReadAll(change.Content.Reader())
		if err == nil {
			err = msglog.Write(ctx, s.Saved, change.Add.Subject(), content)
		}
		if err != nil {
			return err
		}
	}
	if change.Remove == nil {
		return nil
	}
	return s.Saved.Purge(ctx, change.Remove.Subject())
}

// listSaved returns a block's checkpoints. Where a crash has left two generations of one, it keeps
// the older: the newer may be cut short, and its box has not heard that it is stored.
func (s *Store) listSaved(ctx context.Context, results string) (kept []journal.Saved, err error) {
	subjects, err := s.Saved.Subjects(ctx, journal.SavedOfBlock(results))
	if err != nil {
		return nil, err
	}
	var all []journal.Saved
	for _, subject := range subjects {
		if saved, ok := journal.ParseSaved(results, subject); ok {
			all = append(all, saved)
		}
	}
	slices.SortFunc(all, func(a, b journal.Saved) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), a.Generation-b.Generation)
	})
	for i, saved := range all {
		if i == 0 || saved.Origin != all[i-1].Origin {
			kept = append(kept, saved)
		} else if err := s.Saved.Purge(ctx, saved.Subject()); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// LoadSaved writes a checkpoint to w, or nothing if it is lost.
func (s *Store) LoadSaved(ctx context.Context, saved journal.Saved, w io.Writer) error {
	for record, err := range msglog.Read(ctx, s.Saved, saved.Subject(), 0) {
		if err == nil {
			_, err = w.Write(record.Data)
		}
		return err
	}
	return nil
}
