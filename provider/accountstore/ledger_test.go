package accountstore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
)

// flaky loses some writes before the store has them, and the answers to others.
type flaky struct {
	bucket
	random *rand.Rand
}

func (f flaky) Put(ctx context.Context, key string, value []byte) error {
	return f.write(maxRecent, func() error { return f.bucket.Put(ctx, key, value) }) // filing takes that many writes in a row
}

func (f flaky) Update(ctx context.Context, key string, value []byte, revision uint64) (next uint64, err error) {
	err = f.write(4, func() error {
		next, err = f.bucket.Update(ctx, key, value, revision)
		return err
	})
	return next, err
}

func (f flaky) write(odds int, write func() error) error {
	switch f.random.IntN(odds) {
	case 0:
		return context.DeadlineExceeded
	case 1:
		return errors.Join(write(), context.DeadlineExceeded)
	}
	return write()
}

func TestCreditIsExactAcrossCrashes(t *testing.T) {
	const hosts, tasks = maxRecent + 40, 1500
	config, ctx, random := newConfig(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	config.Owner = func(id box.ID) string { return fmt.Sprint("host", int(id[0])<<8|int(id[1])) }
	s := testenv.Must(Open(ctx, config))
	for host := range hosts {
		if _, _, err := s.Add(ctx, fmt.Sprint("host", host), account.Settings{}); err != nil {
			t.Fatal(err)
		}
	}
	var work []backend.Work
	earned, spent := map[string]int64{}, int64(0)
	for i := range tasks {
		id, records := box.ID{byte(i % hosts >> 8), byte(i % hosts)}, 1+random.Int64N(9)
		work = append(work, backend.Work{Owner: "host0", Boxes: []box.ID{id}, Records: records})
		earned[config.Owner(id)], spent = earned[config.Owner(id)]+records, spent+records
	}
	for cursor := uint64(0); cursor < tasks; cursor = testenv.Must(s.Cursor(ctx)) {
		bucket, next := s.bucket, min(cursor+random.Uint64N(100), tasks)
		s.bucket = flaky{bucket, random}
		_ = s.Credit(ctx, work[cursor:next], next) // the cursor says how it went
		if s.bucket = bucket; random.IntN(4) == 0 {
			s = testenv.Must(Open(ctx, config))
		}
	}
	for _, s := range []*Store{s, testenv.Must(Open(ctx, config))} {
		for name, want := range earned {
			if got := testenv.Must(s.Get(name)).Credit.Earned; got != want {
				t.Fatalf("%s earned %d, want %d", name, got, want)
			}
		}
		if got := testenv.Must(s.Get("host0")).Credit.Spent; got != spent {
			t.Errorf("the client spent %d, want %d", got, spent)
		}
	}
}

// brief stores so many pages, and of the totals that are filed only says so.
type brief struct {
	bucket
	pages *int
}

func (brief) Put(context.Context, string, []byte) error { return nil }

func (b brief) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	if *b.pages--; *b.pages < 0 {
		return 0, context.DeadlineExceeded
	}
	return b.bucket.Update(ctx, key, value, revision)
}

func TestCreditToMoreOwnersThanFitInOneMessage(t *testing.T) {
	const hosts, records = 20_000, 1 << 40
	config, ctx := newConfig(t), t.Context()
	config.Owner = func(id box.ID) string { return fmt.Sprintf("%032d", int(id[0])<<8|int(id[1])) }
	s := testenv.Must(Open(ctx, config))
	var work []backend.Work
	for i := range hosts {
		id := box.ID{byte(i >> 8), byte(i)}
		s.index(config.Owner(id), new(newRecord(config.Owner(id))))
		work = append(work, backend.Work{Boxes: []box.ID{id}, Records: records})
	}
	pages := 3
	s.bucket = brief{s.bucket, &pages}
	if err := s.Credit(ctx, work, hosts); !errors.Is(err, context.DeadlineExceeded) || testenv.Must(s.Cursor(ctx)) != 0 {
		t.Fatalf("a batch that broke off: %v", err)
	}
	pages = hosts
	testenv.Check(t, s.Credit(ctx, work[:100], 100)) // the backend may cut its batches anew
	testenv.Check(t, s.Credit(ctx, work[100:], hosts))
	for _, task := range work {
		if got := testenv.Must(s.Get(config.Owner(task.Boxes[0]))).Credit.Earned; got != records {
			t.Fatalf("%s earned %d", config.Owner(task.Boxes[0]), got)
		}
	}
	if got := testenv.Must(s.Get(account.Operator)).Credit.Spent; got != hosts*records || s.ledger.place != (place{Cursor: hosts}) {
		t.Errorf("%d were spent, up to %+v", got, s.ledger.place)
	}
}

func TestADeletedAccountLeavesItsCreditToTheOperator(t *testing.T) {
	config, ctx := newConfig(t), t.Context()
	config.Owner = func(box.ID) string { return "lab" }
	s := testenv.Must(Open(ctx, config))
	_, token, _ := s.Add(ctx, "lab", account.Settings{})
	salt, _ := s.Enrolment("lab")
	testenv.Check(t, s.Credit(ctx, []backend.Work{{Boxes: []box.ID{{1}}, Records: 7}}, 1))
	testenv.Check(t, s.flushRecent(ctx))
	testenv.Check(t, s.Delete(ctx, "Lab"))
	if err := s.Delete(ctx, account.Operator); !errors.Is(err, backend.ErrInvalid) {
		t.Errorf("deleting the operator: %v", err)
	}
	s = testenv.Must(Open(ctx, config))
	if _, err := s.Authenticate(token); !errors.Is(err, account.ErrUnauthorized) {
		t.Errorf("the deleted account's token: %v", err)
	}
	heir, _, err := s.Add(ctx, "lab", account.Settings{})
	if again, _ := s.Enrolment("lab"); err != nil || heir.Credit != (account.Credit{}) || again == salt {
		t.Errorf("a new account of the same name is %+v, with the enrolment %q after %q: %v", heir, again, salt, err)
	}
	if got := testenv.Must(s.Get(account.Operator)).Credit; got != (account.Credit{Earned: 7, Spent: 7}) {
		t.Errorf("the operator has %+v", got)
	}
}
