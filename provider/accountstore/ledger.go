package accountstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider/account"
)

// A page carries maxRecent totals from one write to the next, and a write changes
// about maxChanged. At 100 bytes each they stay well under NATS's 1 MiB.
const maxRecent, maxChanged = 256, 2048

var _ backend.Ledger = (*Store)(nil)

type total struct {
	Earned int64 `json:"earned,omitempty"`
	Spent  int64 `json:"spent,omitempty"`
}

func (t total) plus(more total) total { return total{t.Earned + more.Earned, t.Spent + more.Spent} }

// place is how far work is credited.
type place struct {
	Cursor uint64 `json:"cursor"`
	Beyond int    `json:"beyond,omitempty"` // tasks after the cursor, of a batch that takes several writes
}

// page is the one value that a credit writes, so the place and the totals move
// together. Its totals outrank those under the accounts' own keys, where they are
// flushed when they become many. Flushing one twice changes nothing.
type page struct {
	place
	Recent map[string]total `json:"recent"`
}

type ledger struct {
	sync.Mutex
	page
	revision uint64
	inDoubt  bool   // a write failed, and may yet have gone through
	told     uint64 // the cursor from which the backend reads
}

// Cursor implements [backend.Ledger].
func (s *Store) Cursor(ctx context.Context) (cursor uint64, err error) {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	if s.ledger.inDoubt {
		err = s.readLedger(ctx)
	}
	s.ledger.told = s.ledger.Cursor
	return s.ledger.Cursor, err
}

func (s *Store) readLedger(ctx context.Context) error {
	entry, err := s.bucket.Get(ctx, ledgerKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	last, err := decode[page](entry)
	if err == nil && entry.Revision() >= s.ledger.revision { // a replica may lag
		s.setPage(last, entry.Revision())
	}
	return err
}

func (s *Store) setPage(next page, revision uint64) {
	s.ledger.page, s.ledger.revision, s.ledger.inDoubt = next, revision, false
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, t := range next.Recent {
		s.totals[name] = t
		if t == (total{}) {
			delete(s.totals, name)
		}
	}
}

// Credit implements [backend.Ledger]. The amount is the task's records, which the
// station counted: a box can change neither that nor, by seeming slow or fast and
// so getting other tasks, what the whole job is worth.
func (s *Store) Credit(ctx context.Context, work []backend.Work, cursor uint64) error {
	s.ledger.Lock()
	defer s.ledger.Unlock()
	if s.ledger.told != s.ledger.Cursor {
		return errors.New("a write of credit that seemed to fail has gone through")
	}
	for {
		changes, priced := s.price(work[min(s.ledger.Beyond, len(work)):])
		next := place{s.ledger.Cursor, s.ledger.Beyond + priced}
		last := next.Beyond >= len(work)
		if last {
			next = place{cursor, next.Beyond - len(work)}
		}
		if err := s.post(ctx, changes, next); err != nil {
			return err
		} else if last {
			s.ledger.told = cursor
			return nil
		}
	}
}

// transferToOperator moves an account's totals to the operator. The caller holds the ledger's lock.
func (s *Store) transferToOperator(ctx context.Context, name string) error {
	if s.ledger.inDoubt {
		if err := s.readLedger(ctx); err != nil {
			return err
		}
	}
	s.mu.RLock()
	held := s.totals[name]
	s.mu.RUnlock()
	return s.post(ctx, map[string]total{name: {-held.Earned, -held.Spent}, account.Operator: held}, s.ledger.place)
}

// post adds to accounts' totals and moves the place, in one write.
func (s *Store) post(ctx context.Context, changes map[string]total, to place) error {
	next := page{to, map[string]total{}}
	if len(s.ledger.Recent) <= maxRecent {
		maps.Copy(next.Recent, s.ledger.Recent)
	} else if err := s.flushRecent(ctx); err != nil {
		return err
	}
	s.mu.RLock()
	for name, change := range changes {
		next.Recent[name] = s.totals[name].plus(change)
	}
	s.mu.RUnlock()
	revision, err := s.bucket.Update(ctx, ledgerKey, encode(next), s.ledger.revision)
	if err != nil {
		s.ledger.inDoubt = true
		return fmt.Errorf("storing credit: %w", err)
	}
	s.setPage(next, revision)
	return nil
}

func (s *Store) flushRecent(ctx context.Context) error {
	for name, t := range s.ledger.Recent {
		var value []byte
		if t != (total{}) {
			value = encode(t)
		}
		if err := cmp.Or(ctx.Err(), s.put(ctx, totalKeys+name, value)); err != nil {
			return fmt.Errorf("storing credit: %w", err)
		}
		delete(s.ledger.Recent, name) // so that an attempt that breaks off is not wasted
	}
	return nil
}

// price says what the first tasks of work add to each account's totals, and how many those are.
func (s *Store) price(work []backend.Work) (changes map[string]total, priced int) {
	changes = map[string]total{}
	payees := map[string]string{}
	for ; priced < len(work) && len(changes) < maxChanged; priced++ {
		task := &work[priced]
		payer := s.bookedTo(task.Owner)
		for i := range task.Boxes {
			lender := s.lenderOf(task, i)
			if payees[lender] == "" {
				payees[lender] = s.bookedTo(lender)
			}
			changes[payees[lender]] = changes[payees[lender]].plus(total{Earned: task.Records})
			changes[payer] = changes[payer].plus(total{Spent: task.Records})
		}
	}
	return changes, priced
}

// lenderOf returns the account that lent one of the task's boxes. For work that was stored
// without it, that is the box's present owner.
func (s *Store) lenderOf(task *backend.Work, i int) string {
	if i < len(task.Accounts) {
		return task.Accounts[i]
	}
	return s.config.Owner(task.Boxes[i])
}

func (s *Store) bookedTo(name string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if r := s.records[Fold(name)]; r != nil {
		return r.Name
	}
	return account.Operator
}
