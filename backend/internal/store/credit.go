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
		cursor = max(cursor, record.Sequence)
		if err == nil {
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
	for i := range entries {
		if e := &entries[i]; e.IsResult() && !e.Reused {
			w := backend.Work{Job: job, Owner: owner, Records: e.Records, InputBytes: e.InputBytes, Accepted: e.Leased.Add(e.Elapsed)}
			w.Boxes, w.Accounts = workers(e)
			work = append(work, w)
		}
	}
	return work, err
}

// workers returns the boxes that returned the entry's result, without the station.
func workers(e *journal.Entry) (boxes []box.ID, accounts []string) {
	boxes, accounts = append([]box.ID{e.Box}, e.Agreed...), e.Accounts
	station := slices.Index(boxes, box.ID{})
	if station < 0 {
		return boxes, accounts
	}
	if accounts != nil {
		accounts = slices.Delete(accounts, station, station+1)
	}
	return slices.Delete(boxes, station, station+1), accounts
}
