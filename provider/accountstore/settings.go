package accountstore

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/provider/account"
)

// DefaultQuota is that of a new account.
var DefaultQuota = account.Resources{Boxes: 10_000, StorageBytes: 10 << 30}

func (r *record) apply(s account.Settings) error {
	for _, role := range s.Roles {
		if role != account.Admin && role != account.Client && role != account.Host {
			return fmt.Errorf("%w: %.40q is not a role: choose admin, client or host", backend.ErrInvalid, role)
		}
	}
	if len(s.Roles) > 0 {
		r.Roles = slices.Compact(slices.Sorted(slices.Values(s.Roles)))
	}
	if s.Quota.Boxes != nil {
		r.Quota.Boxes = *s.Quota.Boxes
	}
	if s.Quota.StorageBytes != nil {
		r.Quota.StorageBytes = *s.Quota.StorageBytes
	}
	if s.Disabled != nil {
		r.Disabled = *s.Disabled
	}
	switch {
	case r.Quota.Boxes < 0 || r.Quota.StorageBytes < 0:
		return fmt.Errorf("%w: a quota cannot be negative", backend.ErrInvalid)
	case r.Name == account.Operator && (r.Disabled || !slices.Contains(r.Roles, account.Admin)):
		return fmt.Errorf("%w: the account %s belongs to the station's admin token, and stays an admin", backend.ErrInvalid, account.Operator)
	}
	return nil
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

// Fold makes names equal that differ only in case or surrounding space.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%w: %.40q cannot name an account: use 1 to 32 letters a to z, digits, - and _, and start with a letter or digit", backend.ErrInvalid, name)
	}
	return nil
}
