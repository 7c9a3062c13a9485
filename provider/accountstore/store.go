// Package accountstore stores a station's users, their secrets and their credit.
//
// It is not a stable API, and may change in any release.
package accountstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/kv"
	"github.com/oddci/oddci/provider/account"
	"github.com/oddci/oddci/provider/internal/throttle"
)

const (
	accountKeys     = "account." // and the name
	totalKeys       = "total."   // and the name
	ledgerKey       = "ledger"
	registrationKey = "registration"
)

// Config is what a store works with. The first two fields are required.
type Config struct {
	JetStream  jetstream.JetStream
	AdminToken string // signs in as [account.Operator]
	Replicas   int    // the default is 1
	Fence      kv.Fence

	// Owner names the account that lends a box, or none.
	Owner func(box.ID) string
}

// Store holds the accounts in memory and in JetStream, and is the backend's ledger.
// What a method has done is durable when it returns. It is safe for concurrent use,
// but only one store at a time may use a JetStream account.
type Store struct {
	config Config
	bucket bucket

	hasher            hasher
	byName, byAddress *throttle.Throttle

	writing sync.Mutex // orders changes to accounts, and is taken before the ledger's lock and mu
	ledger  ledger

	mu           sync.RWMutex
	records      map[string]*record // each is replaced, and never changed
	secrets      map[digest]string  // of tokens and sessions, to the account's name
	totals       map[string]total
	registration bool
}

// record is an account as it is stored.
type record struct {
	Name     string            `json:"name"`
	Roles    []account.Role    `json:"roles"`
	Quota    account.Resources `json:"quota"`
	Disabled bool              `json:"disabled,omitempty"`
	Created  time.Time         `json:"created"`
	Password *password         `json:"password,omitempty"`
	Token    digest            `json:"token"`
	Sessions []session         `json:"sessions,omitempty"`

	Enrolment string `json:"enrolment,omitempty"` // goes into the tokens that admit its boxes
}

// Open reads the accounts, and makes [account.Operator] at the first start.
func Open(ctx context.Context, config Config) (*Store, error) {
	if config.AdminToken == "" {
		return nil, errors.New("accounts need an admin token")
	}
	if config.Owner == nil {
		config.Owner = func(box.ID) string { return "" }
	}
	s := &Store{
		config: config, hasher: newHasher(),
		byName: throttle.New(nameAttempts, nameAttemptEvery), byAddress: throttle.New(addressAttempts, addressAttemptEvery),
		records: map[string]*record{}, secrets: map[digest]string{}, totals: map[string]total{},
	}
	var err error
	s.bucket, err = kv.OpenBucket(ctx, config.JetStream, jetstream.KeyValueConfig{Bucket: bucketName, Replicas: config.Replicas}, config.Fence, s.loadEntry)
	if err == nil {
		err = s.readLedger(ctx)
	}
	if err == nil {
		err = s.ensureOperator(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the accounts: %w", err)
	}
	return s, nil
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
		s.index(r.Name, &r)
	}
	return err
}

// ensureOperator gives the operator the admin token. A new token ends the old one's sessions.
func (s *Store) ensureOperator(ctx context.Context) error {
	operator := newRecord(account.Operator)
	operator.Roles = []account.Role{account.Admin}
	if known := s.records[account.Operator]; known != nil {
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
	if err := s.put(ctx, accountKeys+r.Name, encode(r)); err != nil {
		return fmt.Errorf("storing the account: %w", err)
	}
	s.index(r.Name, r)
	return nil
}

// index replaces the record of a name, or with nil removes it.
func (s *Store) index(name string, r *record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.records[name]; old != nil {
		delete(s.records, name)
		delete(s.secrets, old.Token)
		for _, session := range old.Sessions {
			delete(s.secrets, session.Secret)
		}
	}
	if r == nil {
		return
	}
	s.records[name], s.secrets[r.Token] = r, name
	for _, session := range r.Sessions {
		s.secrets[session.Secret] = name
	}
}
