package accountstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/throttle"
)

func newConfig(t *testing.T) Config {
	t.Parallel()
	server := testenv.Must(natsserver.Start(t.TempDir()))
	t.Cleanup(server.Close)
	return Config{JetStream: testenv.Must(jetstream.New(testenv.Must(server.Connect()))), AdminToken: "the admin token"}
}

func TestSecretsAreStoredOnlyAsHashes(t *testing.T) {
	config, ctx := newConfig(t), t.Context()
	s := testenv.Must(Open(ctx, config))
	_, token, _ := s.Add(ctx, "client", account.Settings{Password: "café au lait"})
	_, session, err := s.SignIn(ctx, "here", Credentials{Name: " CLIENT", Password: "cafe\u0301 au lait"})
	if err != nil {
		t.Fatal(err)
	}
	_, adminSession, _ := s.SignIn(ctx, "here", Credentials{Token: config.AdminToken})
	stored := testenv.Must(config.JetStream.KeyValue(ctx, bucketName))
	for _, key := range testenv.Must(stored.Keys(ctx)) {
		for _, secret := range []string{token, session, adminSession, config.AdminToken, "au lait"} {
			if bytes.Contains(testenv.Must(stored.Get(ctx, key)).Value(), []byte(secret)) {
				t.Errorf("%s holds a secret", key)
			}
		}
	}

	old := config.AdminToken
	config.AdminToken = "another admin token"
	s = testenv.Must(Open(ctx, config))
	for secret, want := range map[string]string{token: "client", session: "client", config.AdminToken: account.Operator, old: "", adminSession: "", "": ""} {
		if got, _ := s.Authenticate(secret); got.Name != want {
			t.Errorf("after a restart %q is %q, want %q", secret, got.Name, want)
		}
	}
	if _, err := s.holder(digestOf(session), time.Now().Add(SessionLifetime+time.Second)); !errors.Is(err, account.ErrUnauthorized) {
		t.Errorf("an old session: %v", err)
	}

	testenv.Must(stored.PutString(ctx, accountKeys+"client", `{"format":2,"value":[]}`))
	if _, err := Open(ctx, config); err == nil || !strings.Contains(err.Error(), "upgrade oddci") {
		t.Errorf("a later format: %v", err)
	}
}

func TestGuessesAreLimited(t *testing.T) {
	s, ctx := testenv.Must(Open(t.Context(), newConfig(t))), t.Context()
	s.byName, s.byAddress = throttle.New(nameAttempts, time.Hour), throttle.New(addressAttempts, time.Hour) // whatever the machine's speed
	_, token, _ := s.Add(ctx, "client", account.Settings{Password: "correct horse"})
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
				if err := attempt(i); errors.Is(err, account.ErrUnauthorized) {
					count.Add(1)
				} else if !errors.Is(err, account.ErrThrottled) {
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

func TestRegistrationMakesNoAdmins(t *testing.T) {
	s, ctx := testenv.Must(Open(t.Context(), newConfig(t))), t.Context()
	if err := s.SetRegistration(ctx, true); err != nil {
		t.Fatal(err)
	}
	for name, settings := range map[string]account.Settings{
		"boss": {Password: "long enough", Roles: []account.Role{account.Admin}}, "greedy": {Password: "long enough", Quota: account.QuotaChange{Boxes: new(1 << 30)}},
		"Admin": {Password: "long enough"}, "a.>": {Password: "long enough"}, "short": {Password: "short"}, "none": {},
	} {
		if _, _, err := s.Register(ctx, "afar", name, settings); !errors.Is(err, account.ErrForbidden) && !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestADeposedStationOverwritesNoAccount(t *testing.T) {
	config, ctx := newConfig(t), t.Context()
	var fence error
	first := config
	first.Fence = func(context.Context) error { return fence }
	deposed := testenv.Must(Open(ctx, first))
	_, token, _ := deposed.Add(ctx, "client", account.Settings{})
	fence = errors.New("deposed")
	testenv.Must(testenv.Must(Open(ctx, config)).Change(ctx, "client", account.Settings{Disabled: new(true)}))
	for range 2 {
		if _, _, err := deposed.SignIn(ctx, "here", Credentials{Token: token}); err == nil {
			t.Error("the deposed station stored a session")
		}
	}
	if _, _, err := deposed.Add(ctx, "another", account.Settings{}); err == nil {
		t.Error("the deposed station added an account")
	}
	if !testenv.Must(testenv.Must(Open(ctx, config)).Get("client")).Disabled {
		t.Error("the account is enabled again")
	}
}
