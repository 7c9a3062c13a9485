package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
)

const (
	bucket = "oddci-accounts"
	format = 1

	accountKeys     = "account." // and the name
	totalKeys       = "total."   // and the name
	ledgerKey       = "ledger"
	registrationKey = "registration"
)

// Config is what a store works with. The first two fields are required.
type Config struct {
	JetStream  jetstream.JetStream
	AdminToken string // signs in as [Operator]
	Replicas   int    // the default is 1

	// Owner names the account that lends a box, or none.
	Owner func(box.ID) string
}

// Store holds the accounts in memory and in JetStream, and is the backend's ledger.
// What a method has done is durable when it returns. It is safe for concurrent use,
// but only one store at a time may use a JetStream account.
type Store struct {
	config Config
	values jetstream.KeyValue

	hasher            hasher
	byName, byAddress *throttle

	writing sync.Mutex // orders changes to accounts, and is taken before mu
	ledger  ledger

	mu           sync.RWMutex
	records      map[string]*record // each is replaced, and never changed
	secrets      map[digest]string  // of tokens and sessions, to the account's name
	totals       map[string]total
	registration bool
}

// record is an account as it is stored.
type record struct {
	Name     string    `json:"name"`
	Roles    []Role    `json:"roles"`
	Quota    Resources `json:"quota"`
	Disabled bool      `json:"disabled,omitempty"`
	Created  time.Time `json:"created"`
	Password *password `json:"password,omitempty"`
	Token    digest    `json:"token"`
	Sessions []session `json:"sessions,omitempty"`
}

// stored is what every key holds.
type stored[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

// Open reads the accounts, and makes [Operator] at the first start.
func Open(ctx context.Context, config Config) (*Store, error) {
	if config.AdminToken == "" {
		return nil, errors.New("accounts need an admin token")
	}
	if config.Owner == nil {
		config.Owner = func(box.ID) string { return "" }
	}
	s := &Store{
		config: config, hasher: newHasher(),
		byName: newThrottle(nameAttempts, nameAttemptEvery), byAddress: newThrottle(addressAttempts, addressAttemptEvery),
		records: map[string]*record{}, secrets: map[digest]string{}, totals: map[string]total{},
	}
	var err error
	if s.values, err = config.JetStream.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: bucket, Replicas: config.Replicas}); err == nil {
		err = s.load(ctx)
	}
	if err == nil {
		err = s.seatOperator(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the accounts: %w", err)
	}
	return s, nil
}

func (s *Store) load(ctx context.Context) error {
	watcher, err := s.values.WatchAll(ctx, jetstream.IgnoreDeletes())
	if err != nil {
		return err
	}
	defer func() { _ = watcher.Stop() }()
	for entry := range watcher.Updates() {
		if entry == nil { // all that is stored has been seen
			return s.readLedger(ctx)
		}
		if err := s.loadEntry(entry); err != nil {
			return err
		}
	}
	return errors.Join(errors.New("JetStream did not deliver them all"), ctx.Err())
}

func (s *Store) loadEntry(entry jetstream.KeyValueEntry) (err error) {
	switch key := entry.Key(); {
	case key == registrationKey:
		s.registration, err = decode[bool](entry)
	case strings.HasPrefix(key, totalKeys):
		s.totals[strings.TrimPrefix(key, totalKeys)], err = decode[total](entry)
	case strings.HasPrefix(key, accountKeys):
		var r record
		r, err = decode[record](entry)
		s.index(&r)
	}
	return err
}

// seatOperator gives the operator the admin token. A new token ends the old one's sessions.
func (s *Store) seatOperator(ctx context.Context) error {
	operator := newRecord(Operator)
	operator.Roles = []Role{Admin}
	if known := s.records[Operator]; known != nil {
		operator = *known
	}
	if token := digestOf(s.config.AdminToken); operator.Token != token {
		operator.Token, operator.Sessions = token, nil
		return s.save(ctx, &operator)
	}
	return nil
}

// save stores an account. The caller holds writing.
func (s *Store) save(ctx context.Context, r *record) error {
	// A caller that gives up must not leave memory behind the store.
	if _, err := s.values.Put(context.WithoutCancel(ctx), accountKeys+r.Name, encode(r)); err != nil {
		return fmt.Errorf("storing the account: %w", err)
	}
	s.index(r)
	return nil
}

func (s *Store) index(r *record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.records[r.Name]; old != nil {
		delete(s.secrets, old.Token)
		for _, session := range old.Sessions {
			delete(s.secrets, session.Secret)
		}
	}
	s.records[r.Name], s.secrets[r.Token] = r, r.Name
	for _, session := range r.Sessions {
		s.secrets[session.Secret] = r.Name
	}
}

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(stored[T]{format, value}) // the values are plain data
	return encoded
}

func decode[T any](entry jetstream.KeyValueEntry) (T, error) {
	var s stored[T]
	err := json.Unmarshal(entry.Value(), &s)
	if s.Format > format {
		err = fmt.Errorf("it has format %d and this version reads up to %d: upgrade oddci", s.Format, format)
	}
	if err != nil {
		err = fmt.Errorf("the stored %s: %w", entry.Key(), err)
	}
	return s.Value, err
}
