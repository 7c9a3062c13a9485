package join

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/oddci/oddci/provider/account"
)

// Policy says who may lend a tab. A box sees its tasks and can return wrong
// results, so visitors without an account are the operator's choice.
type Policy string

// The policies. The zero value is Hosts.
const (
	Off    Policy = "off"
	Hosts  Policy = "hosts"  // signed-in accounts with the host role
	Local  Policy = "local"  // those, and visitors on the station's own machine
	Anyone Policy = "anyone" // those, and all visitors
)

// MarshalText implements [encoding.TextMarshaler].
func (p Policy) MarshalText() ([]byte, error) { return []byte(cmp.Or(p, Hosts)), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Policy) UnmarshalText(text []byte) error {
	named := Policy(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains([]Policy{Off, Hosts, Local, Anyone}, named) {
		return fmt.Errorf("want %s, %s, %s or %s", Hosts, Local, Anyone, Off)
	}
	*p = named
	return nil
}

// check returns why a tab may not serve for an owner, who is empty for a visitor.
func (p Policy) check(r *http.Request, owner string) error {
	switch {
	case p == Off:
		return fmt.Errorf("%w: this station takes no browsers as boxes", account.ErrForbidden)
	case owner != "" || p == Anyone || p == Local && isLocal(r):
		return nil
	}
	return fmt.Errorf("%w: sign in with an account that has the host role", account.ErrForbidden)
}

// isLocal is false for a proxy on this machine that says so or passes on its own
// name, and for another site whose name has been made to lead here.
func isLocal(r *http.Request) bool {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	host := (&url.URL{Host: r.Host}).Hostname()
	named, _ := netip.ParseAddr(host)
	proxied := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via"}, func(name string) bool { return r.Header.Get(name) != "" })
	return peer.Addr().IsLoopback() && (named.IsLoopback() || strings.EqualFold(host, "localhost")) && !proxied
}
