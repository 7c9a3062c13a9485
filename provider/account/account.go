// Package account describes a station's users: who they are, what they may do, and
// the credit that they have earned and spent. Package client manages them.
package account

import (
	"errors"
	"slices"
	"time"
)

// The kinds of refusal that callers tell apart, with [errors.Is].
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
	Roles    []Role      `json:"roles,omitempty"`    // the default is Client
	Password string      `json:"password,omitempty"` // without one, only its token signs the account in
	Quota    QuotaChange `json:"quota,omitzero"`
	Disabled *bool       `json:"disabled,omitempty"`
}

// QuotaChange sets the parts of a quota that are not nil.
type QuotaChange struct {
	Boxes        *int   `json:"boxes,omitempty"`
	StorageBytes *int64 `json:"storage_bytes,omitempty"`
}
