package account

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
)

// MaxAccounts is the most that a station has.
const MaxAccounts = 100_000

func newRecord(name string) record {
	return record{Name: name, Roles: []Role{Client}, Quota: Resources{DefaultBoxes, DefaultStorageBytes}, Created: time.Now().UTC()}
}

// Add makes an account. Its token cannot be had again, since only a hash is kept.
func (s *Store) Add(ctx context.Context, name string, settings Settings) (account Account, token string, err error) {
	r, token := newRecord(fold(name)), newSecret(tokenPrefix)
	r.Token = digestOf(token)
	if err := checkName(r.Name); err != nil {
		return account, "", err
	}
	if err := settings.apply(&r); err != nil {
		return account, "", err
	}
	if r.Password, err = s.hasher.hash(ctx, settings.Password); err != nil {
		return account, "", err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.records[r.Name] != nil {
		return account, "", fmt.Errorf("%w: the name %s is taken: choose another", backend.ErrInvalid, r.Name)
	}
	if len(s.records) >= MaxAccounts {
		return account, "", fmt.Errorf("%w: the station has %d accounts, which is its limit", ErrQuota, MaxAccounts)
	}
	if err := s.save(ctx, &r); err != nil {
		return account, "", err
	}
	return s.describe(&r), token, nil
}

// Change applies settings to an account. A new password ends its sessions.
func (s *Store) Change(ctx context.Context, name string, settings Settings) (Account, error) {
	hashed, err := s.hasher.hash(ctx, settings.Password)
	if err != nil {
		return Account{}, err
	}
	return s.edit(ctx, name, func(r *record) error {
		if hashed != nil {
			r.Password, r.Sessions = hashed, nil
		}
		return settings.apply(r)
	})
}

// RenewToken replaces an account's token, and ends the sessions that the old one opened.
func (s *Store) RenewToken(ctx context.Context, name string) (account Account, token string, err error) {
	token = newSecret(tokenPrefix)
	account, err = s.edit(ctx, name, func(r *record) error {
		if r.Name == Operator {
			return fmt.Errorf("%w: the admin token is a file in the station's directory: delete it and restart the station", backend.ErrInvalid)
		}
		r.Token = digestOf(token)
		r.Sessions = slices.DeleteFunc(r.Sessions, func(s session) bool { return s.ByToken })
		return nil
	})
	return account, token, err
}

func (s *Store) edit(ctx context.Context, name string, change func(*record) error) (Account, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	old, err := s.find(name)
	if err != nil {
		return Account{}, err
	}
	r := *old
	r.Sessions = slices.Clone(r.Sessions)
	if err := change(&r); err != nil {
		return Account{}, err
	}
	if err := s.save(ctx, &r); err != nil {
		return Account{}, err
	}
	return s.describe(&r), nil
}

// Get returns an account, or [backend.ErrNotFound].
func (s *Store) Get(name string) (Account, error) {
	r, err := s.find(name)
	if err != nil {
		return Account{}, err
	}
	return s.describe(r), nil
}

// Names lists the accounts, in order.
func (s *Store) Names() []string {
	s.mu.RLock()
	names := slices.Collect(maps.Keys(s.records))
	s.mu.RUnlock()
	slices.Sort(names)
	return names
}

func (s *Store) find(name string) (*record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if r := s.records[fold(name)]; r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("account %.40q %w", name, backend.ErrNotFound)
}

func (s *Store) describe(r *record) Account {
	s.mu.RLock()
	defer s.mu.RUnlock()
	t := s.totals[r.Name]
	return Account{r.Name, slices.Clone(r.Roles), r.Quota, r.Disabled, r.Created, Credit{t.Earned, t.Spent, t.Earned - t.Spent}}
}

// RegistrationOpen reports whether anyone may make an account. At first nobody may.
func (s *Store) RegistrationOpen() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.registration
}

// SetRegistration opens or closes registration.
func (s *Store) SetRegistration(ctx context.Context, open bool) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.values.Put(context.WithoutCancel(ctx), registrationKey, encode(open)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.registration = open
	return nil
}

// Register is [Store.Add] for a stranger at a network address.
func (s *Store) Register(ctx context.Context, address, name string, settings Settings) (account Account, token string, err error) {
	switch {
	case !s.RegistrationOpen():
		err = fmt.Errorf("%w: registration is closed: ask the station's operator for an account", ErrForbidden)
	case slices.Contains(settings.Roles, Admin) || settings.Boxes != nil || settings.StorageBytes != nil || settings.Disabled != nil:
		err = fmt.Errorf("%w: only an admin makes admins and sets quotas", ErrForbidden)
	case settings.Password == "":
		err = fmt.Errorf("%w: choose a password", backend.ErrInvalid)
	default:
		err = s.byAddress.take(address, time.Now())
	}
	if err != nil {
		return account, "", err
	}
	return s.Add(ctx, name, settings)
}
