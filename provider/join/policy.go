package join

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/controller/admission"
	"github.com/oddci/oddci/provider/account"
)

// Policy says who may lend a tab. A box sees its tasks and can return wrong
// results, so visitors without an account are the operator's choice.
type Policy string

// The policies. The zero value is Hosts.
const (
	Off    Policy = "off"
	Hosts  Policy = "hosts"  // signed-in accounts with the host role, and the operator
	Anyone Policy = "anyone" // those, and all visitors
)

// MarshalText implements [encoding.TextMarshaler].
func (p Policy) MarshalText() ([]byte, error) { return []byte(cmp.Or(p, Hosts)), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Policy) UnmarshalText(text []byte) error {
	named := Policy(strings.ToLower(strings.TrimSpace(string(text))))
	if named == "local" { // no request proves that it is local, so the operator's tab uses a [Link]
		named = Hosts
	}
	if !slices.Contains([]Policy{Off, Hosts, Anyone}, named) {
		return fmt.Errorf("want %s, %s or %s", Hosts, Anyone, Off)
	}
	*p = named
	return nil
}

// Admits reports whether a lender's tabs may serve.
func (p Policy) Admits(lender admission.Lender) bool { return p.check(lender) == nil }

func (p Policy) check(lender admission.Lender) error {
	switch {
	case p == Off:
		return fmt.Errorf("%w: this station takes no browsers as boxes", account.ErrForbidden)
	case lender.Network != "" && p != Anyone:
		return fmt.Errorf("%w: sign in with an account that has the host role", account.ErrForbidden)
	}
	return nil
}
