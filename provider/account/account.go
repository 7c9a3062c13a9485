// Package account keeps a station's users: who they are, what they may do, and
// the credit that they have earned and spent.
package account

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/oddci/oddci/backend"
)

// The kinds of error that callers tell apart, with [errors.Is], beside
// [backend.ErrNotFound] and [backend.ErrInvalid].
var (
	ErrUnauthorized = errors.New("not signed in")
	ErrForbidden    = errors.New("not allowed")
	ErrQuota        = errors.New("over quota")
	ErrThrottled    = errors.New("too many attempts")
)

// Operator is the account of the station's admin token. It also earns the credit
// of boxes that have no owner.
const Operator = "admin"

// Role is a part that an account plays. It may play several.
type Role string

// The roles.
const (
	Admin  Role = "admin"  // sees and controls everything, and has no quota
	Client Role = "client" // runs jobs and provisions instances
	Host   Role = "host"   // lends boxes
)

// Account is a user of a station.
type Account struct {
	Name     string    `json:"name"`
	Roles    []Role    `json:"roles"`
	Quota    Resources `json:"quota"`
	Disabled bool      `json:"disabled,omitempty"`
	Created  time.Time `json:"created"`
	Credit   Credit    `json:"credit"`
}

// Standing is an account with what it holds now.
type Standing struct {
	Account
	Usage Resources `json:"usage"`
}

// May reports whether the account has the role. An admin has them all.
func (a Account) May(role Role) bool {
	return slices.Contains(a.Roles, role) || slices.Contains(a.Roles, Admin)
}

// Resources is what a client may hold at once, or what it does hold.
type Resources struct {
	Boxes        int   `json:"boxes"`
	StorageBytes int64 `json:"storage_bytes"`
}

// The quota of an account that is given none.
const (
	DefaultBoxes        = 10_000
	DefaultStorageBytes = 10 << 30
)

// Credit is counted in records: one for each record of an accepted task, for each
// box that computed it.
type Credit struct {
	Earned  int64 `json:"earned"`
	Spent   int64 `json:"spent"`
	Balance int64 `json:"balance"`
}

// Settings are what can be chosen of an account. A field left out is unchanged or,
// in a new account, the default.
type Settings struct {
	Roles        []Role `json:"roles,omitempty"`    // the default is Client
	Password     string `json:"password,omitempty"` // without one, only its token signs the account in
	Boxes        *int   `json:"boxes,omitempty"`
	StorageBytes *int64 `json:"storage_bytes,omitempty"`
	Disabled     *bool  `json:"disabled,omitempty"`
}

func (s Settings) apply(r *record) error {
	for _, role := range s.Roles {
		if role != Admin && role != Client && role != Host {
			return fmt.Errorf("%w: %.40q is not a role: choose admin, client or host", backend.ErrInvalid, role)
		}
	}
	if len(s.Roles) > 0 {
		r.Roles = slices.Compact(slices.Sorted(slices.Values(s.Roles)))
	}
	if s.Boxes != nil {
		r.Quota.Boxes = *s.Boxes
	}
	if s.StorageBytes != nil {
		r.Quota.StorageBytes = *s.StorageBytes
	}
	if s.Disabled != nil {
		r.Disabled = *s.Disabled
	}
	switch {
	case r.Quota.Boxes < 0 || r.Quota.StorageBytes < 0:
		return fmt.Errorf("%w: a quota cannot be negative", backend.ErrInvalid)
	case r.Name == Operator && (r.Disabled || !slices.Contains(r.Roles, Admin)):
		return fmt.Errorf("%w: the account %s belongs to the station's admin token, and stays an admin", backend.ErrInvalid, Operator)
	}
	return nil
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

// fold makes names equal that differ only in case or surrounding space.
func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%w: %.40q cannot name an account: use 1 to 32 letters a to z, digits, - and _, and start with a letter or digit", backend.ErrInvalid, name)
	}
	return nil
}
