package store

import (
	"context"
	"slices"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
)

const creditBatch = 4096

// Credit tells the ledger of all accepted work beyond its cursor.
func (s *Store) Credit(ctx context.Context, ledger backend.Ledger) error {
	credited, err := ledger.Cursor(ctx)
	if err != nil {
		return err
	}
	var work []backend.Work
	cursor := credited
	for record, err := range journal.Read(ctx, s.Log, journal.AllResults, credited) {
		if err == nil {
			cursor = record.Sequence
			work, err = appendWork(work, record)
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

func appendWork(work []backend.Work, record journal.Message) ([]backend.Work, error) {
	job, err := journal.JobOf(record.Subject)
	if err != nil {
		return nil, err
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
