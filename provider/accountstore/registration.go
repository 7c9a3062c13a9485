package accountstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider/account"
)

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
	if err := s.put(ctx, registrationKey, encode(open)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.registration = open
	return nil
}

// Register is [Store.Add] for a stranger at a network address.
func (s *Store) Register(ctx context.Context, address, name string, settings account.Settings) (a account.Account, token string, err error) {
	switch {
	case !s.RegistrationOpen():
		err = fmt.Errorf("%w: registration is closed: ask the station's operator for an account", account.ErrForbidden)
	case slices.Contains(settings.Roles, account.Admin) || settings.Quota != account.QuotaChange{} || settings.Disabled != nil:
		err = fmt.Errorf("%w: only an admin makes admins and sets quotas", account.ErrForbidden)
	case settings.Password == "":
		err = fmt.Errorf("%w: choose a password", backend.ErrInvalid)
	default:
		err = s.byAddress.Take(address, time.Now())
	}
	if err != nil {
		return a, "", err
	}
	return s.Add(ctx, name, settings)
}
