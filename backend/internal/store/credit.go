package store

import (
	"context"
	"errors"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
)

const creditBatch = 4096

// Credit tells the ledger of all accepted work beyond its cursor. Damaged records are left
// out: they are reported on their jobs, and must not hold up the credit of others.
func (s *Store) Credit(ctx context.Context, ledger backend.Ledger) error {
	credited, err := ledger.Cursor(ctx)
	if err != nil {
		return err
	}
	var work []backend.Work
	cursor := credited
	for record, err := range msglog.Read(ctx, s.Log, journal.AllResults, credited) {
		if cursor = max(cursor, record.Sequence); err == nil {
			work, err = appendWork(work, record)
		}
		if errors.Is(err, msglog.ErrDamaged) {
			continue
		}
		if err == nil && len(work) >= creditBatch {
			err = ledger.Credit(ctx, work, cursor)
			work, credited = nil, cursor
		}
		if err != nil {
			return err
		}
	}
	if cursor == credited {
		return nil
	}
	return ledger.Credit(ctx, work, cursor)
}

func appendWork(work []backend.Work, record msglog.Message) ([]backend.Work, error) {
	job, err := journal.JobOf(record.Subject)
	if err != nil {
		return work, err
	}
	owner, entries, err := journal.ParseBatch(record.Data)
	for _, e := range entries {
		if e.IsResult() && !e.Reused {
			boxes := slices.DeleteFunc(append([]box.ID{e.Box}, e.Agreed...), func(id box.ID) bool { return id == box.ID{} })
			work = append(work, backend.Work{
				Job: job, Owner: owner, Boxes: boxes, Records: e.Records, InputBytes: e.InputBytes, Accepted: e.Leased.Add(e.Elapsed),
			})
		}
	}
	return work, err
}
