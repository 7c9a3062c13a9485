package tv

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const serverTimeout = 20 * time.Second

// broadband is the web as far as the user allows it.
type broadband struct {
	transport *http.Transport

	mu      sync.Mutex
	allowed map[string]*url.URL // origins, by their label
}

// An origin goes into policies and into advice for the command line, so it has nothing but these.
var plainHost = regexp.MustCompile(`^([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]+)?$`)

// originOf spells a URL's origin as browsers do.
func originOf(u *url.URL) (*url.URL, bool) {
	defaultPort, isWeb := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	host := strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
	isOwn := strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+pageHost)
	return &url.URL{Scheme: u.Scheme, Host: host}, isWeb && plainHost.MatchString(host) && !isOwn
}

func broadbandLabel(origin string) string {
	digest := sha256.Sum256([]byte(origin))
	return fmt.Sprintf("web-%x", digest[:8])
}

func newBroadband(allow []string) (*broadband, error) {
	b := &broadband{allowed: map[string]*url.URL{}}
	for _, address := range allow {
		if err := b.allow(address); err != nil {
			return nil, fmt.Errorf("--allow: %w", err)
		}
	}
	b.transport = &http.Transport{DialContext: b.dial, TLSHandshakeTimeout: serverTimeout, ResponseHeaderTimeout: serverTimeout, IdleConnTimeout: time.Minute}
	return b, nil
}

func (b *broadband) allow(address string) error {
	origin, _, err := splitAddress(address)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.allowed[broadbandLabel(origin.String())] = origin
	return nil
}

// origin returns nil unless the label is that of an allowed one.
func (b *broadband) origin(label string) *url.URL {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.allowed[label]
}

// splitAddress returns a URL's origin, and all that follows it.
func splitAddress(address string) (origin *url.URL, rest string, err error) {
	u, err := url.Parse(address)
	usable := err == nil
	if usable {
		origin, usable = originOf(u)
	}
	if !usable {
		return nil, "", fmt.Errorf("%q is not the address of a web server, such as https://apps.example.com", address)
	}
	return origin, strings.TrimSuffix(u.RequestURI()+"#"+u.EscapedFragment(), "#"), nil
}

func (b *broadband) origins() (list []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, origin := range b.allowed {
		list = append(list, origin.String())
	}
	slices.Sort(list)
	return list
}

// served returns where the set serves a URL, if that is allowed.
func (b *broadband) served(address string, at site) (string, error) {
	origin, rest, err := splitAddress(address)
	if err != nil {
		return "", err
	}
	label := broadbandLabel(origin.String())
	if b.origin(label) == nil {
		return "", fmt.Errorf("%s is not allowed: start the set with --allow %s", address, origin)
	}
	return at.origin(label) + rest, nil
}

// dial keeps a stranger's name from leading into this machine or its network. It checks the address
// that is connected to, so the name cannot change its meaning after the check.
func (b *broadband) dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	dialer := net.Dialer{Timeout: serverTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return b.checkAddress(host, to.Addr().Unmap())
	}}
	return dialer.DialContext(ctx, network, address)
}

var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

func (b *broadband) checkAddress(host string, to netip.Addr) error {
	isPublic := to.IsGlobalUnicast() && !to.IsPrivate() && !sharedAddressSpace.Contains(to)
	if isPublic || host == "localhost" && to.IsLoopback() {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, origin := range b.allowed {
		if named, _ := netip.ParseAddr(origin.Hostname()); named == to {
			return nil
		}
	}
	return fmt.Errorf("%s leads to the private address %v: if that server is yours, allow that address too", host, to)
}
