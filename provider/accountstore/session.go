package accountstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/provider/account"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 7 * 24 * time.Hour

const (
	maxSessions = 16 // of one account; one more ends the oldest

	// A name or an address has this many failed attempts, and regains one this often.
	nameAttempts, nameAttemptEvery       = 5, time.Minute
	addressAttempts, addressAttemptEvery = 20, 15 * time.Second
)

var errWrongPassword = fmt.Errorf("%w: the name or the password is wrong", account.ErrUnauthorized)

type session struct {
	Secret  digest    `json:"secret"`
	Expires time.Time `json:"expires"`
	ByToken bool      `json:"by_token,omitempty"`
}

// Credentials are a name and its password, or else a token.
type Credentials struct {
	Name     string `json:"name,omitempty"`
	Password string `json:"password,omitempty"`
	Token    string `json:"token,omitempty"`
}

// Authenticate returns whose token or session secret this is, or [account.ErrUnauthorized].
func (s *Store) Authenticate(secret string) (account.Account, error) {
	r, err := s.holder(digestOf(secret), time.Now())
	if err != nil {
		return account.Account{}, err
	}
	return s.describe(r), nil
}

func (s *Store) holder(secret digest, now time.Time) (*record, error) {
	s.mu.RLock()
	r := s.records[s.secrets[secret]]
	s.mu.RUnlock()
	if r == nil || slices.ContainsFunc(r.Sessions, func(s session) bool { return s.Secret == secret && now.After(s.Expires) }) {
		return nil, fmt.Errorf("%w: the station does not know this token, or the session has ended", account.ErrUnauthorized)
	}
	return r, r.checkEnabled()
}

func (r *record) checkEnabled() error {
	if r.Disabled {
		return fmt.Errorf("%w: the account %s is disabled: ask the station's operator", account.ErrUnauthorized, r.Name)
	}
	return nil
}

// SignIn opens a session for a user at a network address, and returns its secret.
func (s *Store) SignIn(ctx context.Context, address string, credentials Credentials) (a account.Account, secret string, err error) {
	checked, err := s.check(ctx, address, credentials)
	if err != nil {
		return a, "", err
	}
	return s.openSession(ctx, checked, credentials.Token != "")
}

func (s *Store) openSession(ctx context.Context, checked *record, byToken bool) (a account.Account, secret string, err error) {
	secret = newSecret(sessionPrefix)
	a, err = s.edit(ctx, checked.Name, func(r *record) error {
		if r.Password != checked.Password || r.Token != checked.Token {
			return errWrongPassword // it was changed meanwhile
		}
		r.Sessions = append(r.Sessions, session{digestOf(secret), time.Now().Add(SessionLifetime).UTC(), byToken})
		r.Sessions = r.Sessions[max(len(r.Sessions)-maxSessions, 0):]
		return r.checkEnabled()
	})
	return a, secret, err
}

// KeepSignedIn runs a change that the account name makes from a session. If the change
// ends that session, it returns the secret of a new one. Failing to open that is no
// error, since the change has been made.
func (s *Store) KeepSignedIn(ctx context.Context, name, secret string, change func() error) (next string, err error) {
	old := digestOf(secret)
	isOld := func(s session) bool { return s.Secret == old }
	before, err := s.holder(old, time.Now())
	if err != nil || before.Name != name || old == before.Token {
		return "", change()
	}
	if err := change(); err != nil {
		return "", err
	}
	after, _ := s.find(name)
	if after == nil || slices.ContainsFunc(after.Sessions, isOld) {
		return "", nil
	}
	byToken := before.Sessions[slices.IndexFunc(before.Sessions, isOld)].ByToken
	if _, secret, err := s.openSession(ctx, after, byToken); err == nil {
		next = secret
	}
	return next, nil
}

// Confirm checks credentials as [Store.SignIn] does, and opens no session.
func (s *Store) Confirm(ctx context.Context, address string, credentials Credentials) error {
	_, err := s.check(ctx, address, credentials)
	return err
}

// check counts an attempt before it is judged, so that many at once gain nothing.
func (s *Store) check(ctx context.Context, address string, credentials Credentials) (r *record, err error) {
	if err := s.byAddress.Take(address, time.Now()); err != nil {
		return nil, err
	}
	if credentials.Token == "" {
		r, err = s.checkPassword(ctx, Fold(credentials.Name), credentials.Password)
	} else {
		r, err = s.checkToken(credentials.Token)
	}
	if err == nil {
		s.byAddress.Refund(address)
	}
	return r, err
}

func (s *Store) checkToken(token string) (*record, error) {
	r, err := s.holder(digestOf(token), time.Now())
	if err == nil && r.Token != digestOf(token) {
		return nil, fmt.Errorf("%w: a session cannot open another: give the account's token", account.ErrUnauthorized)
	}
	return r, err
}

func (s *Store) checkPassword(ctx context.Context, name, text string) (*record, error) {
	if checkName(name) != nil {
		return nil, errWrongPassword
	}
	if err := s.byName.Take(name, time.Now()); err != nil {
		return nil, err
	}
	r, err := s.find(name)
	if err != nil {
		r = &record{}
	}
	if right, err := s.hasher.matches(ctx, r.Password, text); err != nil {
		return nil, err
	} else if !right {
		return nil, errWrongPassword
	}
	s.byName.Refund(name)
	return r, nil
}

// SignOut ends a session, if it is open.
func (s *Store) SignOut(ctx context.Context, secret string) error {
	ended := digestOf(secret)
	s.mu.RLock()
	name, open := s.secrets[ended]
	s.mu.RUnlock()
	if !open {
		return nil
	}
	_, err := s.edit(ctx, name, func(r *record) error {
		r.Sessions = slices.DeleteFunc(r.Sessions, func(s session) bool { return s.Secret == ended })
		return nil
	})
	return err
}
