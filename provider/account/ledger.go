package account

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// maxRecent is how many totals the ledger's page carries from one write to the next.
const maxRecent = 256

var _ backend.Ledger = (*Store)(nil)

type total struct {
	Earned int64 `json:"earned,omitempty"`
	Spent  int64 `json:"spent,omitempty"`
}

// page is the one value that a credit writes, so the cursor and the totals move
// together. Its totals outrank those under the accounts' own keys, where they are
// filed when they become many. Filing one twice changes nothing.
type page struct {
	Cursor uint64           `json:"cursor"`
	Recent map[string]total `json:"recent"`
}

// ledger needs no lock, since the backend makes one call at a time.
type ledger struct {
	page
	revision uint64
	inDoubt  bool // a write failed, and may yet have gone through
}

// Cursor implements [backend.Ledger].
func (s *Store) Cursor(ctx context.Context) (cursor uint64, err error) {
	if s.ledger.inDoubt {
		err = s.readLedger(ctx)
	}
	return s.ledger.Cursor, err
}

func (s *Store) readLedger(ctx context.Context) error {
	entry, err := s.values.Get(ctx, ledgerKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	last, err := decode[page](entry)
	if err == nil && entry.Revision() >= s.ledger.revision { // a replica may lag
		s.turnTo(last, entry.Revision())
	}
	return err
}

func (s *Store) turnTo(next page, revision uint64) {
	s.ledger = ledger{page: next, revision: revision}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.totals, next.Recent)
}

// Credit implements [backend.Ledger]. The amount is the task's records, which the
// station counted: a box can change neither that nor, by seeming slow or fast and
// so getting other tasks, what the whole job is worth.
func (s *Store) Credit(ctx context.Context, work []backend.Work, cursor uint64) error {
	changes, next := s.price(work), page{cursor, map[string]total{}}
	if len(s.ledger.Recent) <= maxRecent {
		maps.Copy(next.Recent, s.ledger.Recent)
	} else if err := s.fileRecent(ctx); err != nil {
		return err
	}
	s.mu.RLock()
	for name, change := range changes {
		next.Recent[name] = total{s.totals[name].Earned + change.Earned, s.totals[name].Spent + change.Spent}
	}
	s.mu.RUnlock()
	revision, err := s.values.Update(ctx, ledgerKey, encode(next), s.ledger.revision)
	if err != nil {
		s.ledger.inDoubt = true
		return fmt.Errorf("storing credit: %w", err)
	}
	s.turnTo(next, revision)
	return nil
}

func (s *Store) fileRecent(ctx context.Context) error {
	for name, t := range s.ledger.Recent {
		if _, err := s.values.Put(ctx, totalKeys+name, encode(t)); err != nil {
			return fmt.Errorf("storing credit: %w", err)
		}
	}
	return nil
}

// price says what work adds to each account's totals.
func (s *Store) price(work []backend.Work) map[string]total {
	earned, spent := map[box.ID]int64{}, map[string]int64{}
	for _, task := range work {
		for _, id := range task.Boxes {
			earned[id] += task.Records
			spent[task.Owner] += task.Records
		}
	}
	changes := map[string]total{}
	add := func(name string, change total) {
		if _, err := s.find(name); err != nil {
			name = Operator
		}
		name = fold(name)
		changes[name] = total{changes[name].Earned + change.Earned, changes[name].Spent + change.Spent}
	}
	for name, amount := range spent {
		add(name, total{Spent: amount})
	}
	for id, amount := range earned {
		add(s.config.Owner(id), total{Earned: amount})
	}
	return changes
}
