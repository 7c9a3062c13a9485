package accountstore

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider/account"
)

const maxAccounts = 100_000

func newRecord(name string) record {
	return record{Name: name, Roles: []account.Role{account.Client}, Quota: DefaultQuota, Created: time.Now().UTC(), Enrolment: rand.Text()}
}

// Add makes an account. Its token cannot be had again, since only a hash is kept.
func (s *Store) Add(ctx context.Context, name string, settings account.Settings) (a account.Account, token string, err error) {
	r, token := newRecord(Fold(name)), newSecret(tokenPrefix)
	r.Token = digestOf(token)
	if err := checkName(r.Name); err != nil {
		return a, "", err
	}
	if err := r.apply(settings); err != nil {
		return a, "", err
	}
	if r.Password, err = s.hasher.hash(ctx, settings.Password); err != nil {
		return a, "", err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.records[r.Name] != nil {
		return a, "", fmt.Errorf("%w: the name %s is taken: choose another", backend.ErrInvalid, r.Name)
	}
	if len(s.records) >= maxAccounts {
		return a, "", fmt.Errorf("%w: the station has %d accounts, which is its limit", account.ErrQuota, maxAccounts)
	}
	if err := s.save(ctx, &r); err != nil {
		return a, "", err
	}
	return s.describe(&r), token, nil
}

// Change applies settings to an account. A new password ends its sessions and its lockout.
func (s *Store) Change(ctx context.Context, name string, settings account.Settings) (account.Account, error) {
	hashed, err := s.hasher.hash(ctx, settings.Password)
	if err != nil {
		return account.Account{}, err
	}
	changed, err := s.edit(ctx, name, func(r *record) error {
		if hashed != nil {
			r.Password, r.Sessions = hashed, nil
		}
		return r.apply(settings)
	})
	if err == nil && hashed != nil {
		for range nameAttempts {
			s.byName.Refund(changed.Name)
		}
	}
	return changed, err
}

// RenewToken replaces an account's token, and ends the sessions that the old one opened.
func (s *Store) RenewToken(ctx context.Context, name string) (a account.Account, token string, err error) {
	token = newSecret(tokenPrefix)
	a, err = s.edit(ctx, name, func(r *record) error {
		if r.Name == account.Operator {
			return fmt.Errorf("%w: the admin token is a file in the station's directory: delete it and restart the station", backend.ErrInvalid)
		}
		r.Token = digestOf(token)
		r.Sessions = slices.DeleteFunc(r.Sessions, func(s session) bool { return s.ByToken })
		return nil
	})
	return a, token, err
}

// Enrolment returns the salt of an account's enrolment token and passes, and whether it
// may lend boxes now. A later account of the same name has another salt.
func (s *Store) Enrolment(name string) (salt string, mayLend bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r := s.records[name]
	if r == nil {
		return "", false
	}
	return r.Enrolment, !r.Disabled && account.Account{Roles: r.Roles}.May(account.Host)
}

// RenewEnrolment voids the tokens that admit an account's boxes.
func (s *Store) RenewEnrolment(ctx context.Context, name string) error {
	_, err := s.edit(ctx, name, func(r *record) error {
		r.Enrolment = rand.Text()
		return nil
	})
	return err
}

// Delete removes an account. Its credit passes to the operator, so that balances still add up to zero.
func (s *Store) Delete(ctx context.Context, name string) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	r, err := s.find(name)
	if err != nil {
		return err
	} else if r.Name == account.Operator {
		return fmt.Errorf("%w: the account %s belongs to the station's admin token, and stays", backend.ErrInvalid, r.Name)
	}
	s.ledger.Lock()
	defer s.ledger.Unlock()
	if err := s.transferToOperator(ctx, r.Name); err != nil {
		return err
	}
	if err := s.put(ctx, accountKeys+r.Name, nil); err != nil {
		return fmt.Errorf("deleting the account: %w", err)
	}
	s.index(r.Name, nil)
	return nil
}

func (s *Store) edit(ctx context.Context, name string, change func(*record) error) (account.Account, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	old, err := s.find(name)
	if err != nil {
		return account.Account{}, err
	}
	r := *old
	r.Sessions = slices.Clone(r.Sessions)
	if err := change(&r); err != nil {
		return account.Account{}, err
	}
	if err := s.save(ctx, &r); err != nil {
		return account.Account{}, err
	}
	return s.describe(&r), nil
}

// Get returns an account, or [backend.ErrNotFound].
func (s *Store) Get(name string) (account.Account, error) {
	r, err := s.find(name)
	if err != nil {
		return account.Account{}, err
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
	if r := s.records[Fold(name)]; r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("account %.40q %w", name, backend.ErrNotFound)
}

func (s *Store) describe(r *record) account.Account {
	s.mu.RLock()
	defer s.mu.RUnlock()
	t := s.totals[r.Name]
	return account.Account{
		Name: r.Name, Roles: slices.Clone(r.Roles), Quota: r.Quota, Disabled: r.Disabled, Created: r.Created,
		Credit: account.Credit{Earned: t.Earned, Spent: t.Spent, Balance: t.Earned - t.Spent},
	}
}
