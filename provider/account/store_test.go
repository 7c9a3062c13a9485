package account

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/broker"
	"github.com/oddci/oddci/internal/testenv"
)

func newConfig(t *testing.T) Config {
	t.Parallel()
	server := testenv.Must(broker.Start(t.TempDir()))
	t.Cleanup(server.Close)
	return Config{JetStream: testenv.Must(jetstream.New(testenv.Must(server.Connect()))), AdminToken: "the admin token"}
}

func TestSecretsAreStoredOnlyAsHashes(t *testing.T) {
	config, ctx := newConfig(t), t.Context()
	s := testenv.Must(Open(ctx, config))
	_, token, _ := s.Add(ctx, "client", Settings{Password: "café au lait"})
	_, session, err := s.SignIn(ctx, "here", Credentials{Name: " CLIENT", Password: "cafe\u0301 au lait"})
	if err != nil {
		t.Fatal(err)
	}
	_, adminSession, _ := s.SignIn(ctx, "here", Credentials{Token: config.AdminToken})
	for _, key := range testenv.Must(s.values.Keys(ctx)) {
		for _, secret := range []string{token, session, adminSession, config.AdminToken, "au lait"} {
			if bytes.Contains(testenv.Must(s.values.Get(ctx, key)).Value(), []byte(secret)) {
				t.Errorf("%s holds a secret", key)
			}
		}
	}

	old := config.AdminToken
	config.AdminToken = "another admin token"
	s = testenv.Must(Open(ctx, config))
	for secret, want := range map[string]string{token: "client", session: "client", config.AdminToken: Operator, old: "", adminSession: "", "": ""} {
		if got, _ := s.Authenticate(secret); got.Name != want {
			t.Errorf("after a restart %q is %q, want %q", secret, got.Name, want)
		}
	}
	if _, err := s.holder(digestOf(session), time.Now().Add(SessionLifetime+time.Second)); !errors.Is(err, ErrUnauthorized) {
		t.Errorf("an old session: %v", err)
	}

	testenv.Must(s.values.PutString(ctx, accountKeys+"client", `{"format":2,"value":[]}`))
	if _, err := Open(ctx, config); err == nil || !strings.Contains(err.Error(), "upgrade oddci") {
		t.Errorf("a later format: %v", err)
	}
}

func TestGuessesAreLimited(t *testing.T) {
	s, ctx := testenv.Must(Open(t.Context(), newConfig(t))), t.Context()
	s.byName.every, s.byAddress.every = time.Hour, time.Hour // whatever the machine's speed
	_, token, _ := s.Add(ctx, "client", Settings{Password: "correct horse"})
	for range nameAttempts + 1 {
		if err := s.Confirm(ctx, "home", Credentials{Name: "client", Password: "correct horse"}); err != nil {
			t.Fatalf("a right password counts: %v", err)
		}
	}
	judged := func(attempt func(i int) error) int32 {
		var count atomic.Int32
		var all sync.WaitGroup
		for i := range 40 {
			all.Go(func() {
				if err := attempt(i); errors.Is(err, ErrUnauthorized) {
					count.Add(1)
				} else if !errors.Is(err, ErrThrottled) {
					t.Errorf("a wrong guess: %v", err)
				}
			})
		}
		all.Wait()
		return count.Load()
	}
	for _, name := range []string{"client", "nobody"} {
		if n := judged(func(i int) error { return s.Confirm(ctx, fmt.Sprint(i), Credentials{Name: name, Password: "guess"}) }); n != nameAttempts {
			t.Errorf("%d guesses for %s were judged", n, name)
		}
	}
	if n := judged(func(int) error { return s.Confirm(ctx, "afar", Credentials{Token: "guess"}) }); n != addressAttempts {
		t.Errorf("%d guesses from one address were judged", n)
	}
	if err := s.Confirm(ctx, "home", Credentials{Token: token}); err != nil {
		t.Errorf("guessers shut out the token's holder: %v", err)
	}
}

func TestAttemptsComeBack(t *testing.T) {
	limit, start, taken := newThrottle(5, time.Minute), time.Now(), 0
	for second := range 601 {
		if limit.take("name", start.Add(time.Duration(second)*time.Second)) == nil {
			taken++
		}
	}
	if _ = limit.take("other", start.Add(time.Hour)); taken != 5+10 || len(limit.rested) != 1 {
		t.Errorf("%d attempts in ten minutes, and %d keys kept an hour later", taken, len(limit.rested))
	}
}

func TestRegistrationMakesNoAdmins(t *testing.T) {
	s, ctx := testenv.Must(Open(t.Context(), newConfig(t))), t.Context()
	if err := s.SetRegistration(ctx, true); err != nil {
		t.Fatal(err)
	}
	for name, settings := range map[string]Settings{
		"boss": {Password: "long enough", Roles: []Role{Admin}}, "greedy": {Password: "long enough", Boxes: new(1 << 30)},
		"Admin": {Password: "long enough"}, "a.>": {Password: "long enough"}, "short": {Password: "short"}, "none": {},
	} {
		if _, _, err := s.Register(ctx, "afar", name, settings); !errors.Is(err, ErrForbidden) && !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// flaky loses some writes before the store has them, and the answers to others.
type flaky struct {
	jetstream.KeyValue
	random *rand.Rand
}

func (f flaky) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	switch f.random.IntN(4) {
	case 0:
		return 0, context.DeadlineExceeded
	case 1:
		testenv.Must(f.KeyValue.Update(ctx, key, value, revision))
		return 0, context.DeadlineExceeded
	}
	return f.KeyValue.Update(ctx, key, value, revision)
}

func TestCreditIsExactAcrossCrashes(t *testing.T) {
	const hosts, tasks = maxRecent + 40, 1500
	config, ctx, random := newConfig(t), t.Context(), rand.New(rand.NewPCG(1, 2))
	config.Owner = func(id box.ID) string { return fmt.Sprint("host", int(id[0])<<8|int(id[1])) }
	s := testenv.Must(Open(ctx, config))
	for host := range hosts {
		if _, _, err := s.Add(ctx, fmt.Sprint("host", host), Settings{}); err != nil {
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
		values, next := s.values, min(cursor+random.Uint64N(100), tasks)
		s.values = flaky{values, random}
		_ = s.Credit(ctx, work[cursor:next], next) // the cursor says how it went
		if s.values = values; random.IntN(4) == 0 {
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
