package daemon

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/oddci/oddci/internal/wire"
)

// Network is where a station listens, and what it tells boxes of that.
type Network struct {
	Listen        string   // HOST:PORT of the HTTP API
	NATSListen    string   // HOST:PORT of the embedded server
	NATSWebSocket string   // the URL of outside servers' listener for browsers
	Advertise     []string // NATS URLs for boxes; the default is where the station itself listens or connects

	CertFile, KeyFile string
	CAFile            string // vouches for the NATS servers; the default for the embedded one is the end of its chain
	Insecure          bool   // allows plain text off loopback
}

// plan is a Network that has been checked.
type plan struct {
	httpListen, natsListen netip.AddrPort
	httpHost, natsHost     string
	httpTLS, natsTLS       *tls.Config
	advertised             []string
	anchor                 []byte
}

// plan takes the URLs of outside servers, if there are any.
func (n Network) plan(outside string) (p *plan, err error) {
	if p, err = n.planDirect(outside); err != nil {
		return nil, err
	}
	if p.httpListen, p.httpHost, err = n.listener("--listen", n.Listen); err != nil {
		return nil, err
	}
	return p, checkOwnCertificate(p)
}

// planDirect is the part that a cell needs too.
func (n Network) planDirect(outside string) (p *plan, err error) {
	p = &plan{}
	if err := n.loadTLS(p, outside != ""); err != nil {
		return nil, err
	}
	if outside != "" {
		err = n.planOutside(p, outside)
	} else {
		err = n.planEmbedded(p)
	}
	if err == nil && len(n.Advertise) > 0 {
		p.advertised, err = n.urls("--advertise", strings.Join(n.Advertise, ","), "nats", "tls", p.natsTLS != nil)
	}
	return p, err
}

func (n Network) planEmbedded(p *plan) (err error) {
	p.natsListen, p.natsHost, err = n.listener("--nats-listen", n.NATSListen)
	if err == nil && p.natsListen.Addr().IsUnspecified() && len(n.Advertise) == 0 {
		return fmt.Errorf("--nats-listen %s is no address that a box can connect to: name one with --advertise HOST:PORT", n.NATSListen)
	}
	return err
}

func (n Network) planOutside(p *plan, outside string) (err error) {
	p.advertised, err = n.urls("--nats", outside, "nats", "tls", p.natsTLS != nil)
	if err != nil || n.NATSWebSocket == "" {
		return err
	}
	if !strings.HasPrefix(n.NATSWebSocket, "ws://") && !strings.HasPrefix(n.NATSWebSocket, "wss://") {
		return errors.New("--nats-websocket: want ws://HOST:PORT or wss://HOST:PORT")
	}
	_, err = n.urls("--nats-websocket", n.NATSWebSocket, "ws", "wss", false)
	return err
}

func (n Network) listener(flag, address string) (listen netip.AddrPort, host string, err error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || address == "" {
		return listen, "", fmt.Errorf("%s %q: want HOST:PORT, such as 127.0.0.1:0 for any free port", flag, address)
	}
	ip := cmp.Or(resolved.AddrPort().Addr().Unmap(), netip.IPv4Unspecified())
	if !ip.IsLoopback() && n.CertFile == "" && !n.Insecure {
		return listen, "", fmt.Errorf("%s %s is not on loopback, so it needs TLS: give --tls-cert and --tls-key, or --insecure", flag, address)
	}
	host, _, _ = net.SplitHostPort(address)
	if ip.IsUnspecified() {
		host = "localhost"
	}
	return netip.AddrPortFrom(ip, resolved.AddrPort().Port()), host, nil
}

// urls reads a list of servers. Its errors never quote one that might hold a password.
func (n Network) urls(flag, list, plain, secure string, secured bool) (urls []string, err error) {
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !strings.Contains(text, "://") {
			text = plain + "://" + text
		}
		parsed, err := url.Parse(text)
		if strings.Contains(text, "@") {
			return nil, fmt.Errorf("%s holds a user or a password: leave it out, since the station signs in with its key and boxes with theirs", flag)
		} else if err != nil || parsed.Hostname() == "" || !slices.Contains([]string{plain, secure}, parsed.Scheme) {
			return nil, fmt.Errorf("%s: want %s://HOST:PORT or %s://HOST:PORT", flag, plain, secure)
		}
		if secured {
			parsed.Scheme = secure
		}
		address := parsed.Scheme + "://" + parsed.Host
		if parsed.Scheme == plain && !isLoopback(parsed.Hostname()) && !n.Insecure {
			return nil, fmt.Errorf("%s %s is not on loopback, so it needs TLS: use %s://, or give --insecure", flag, address, secure)
		}
		urls = append(urls, address)
	}
	if len(urls) == 0 || len(urls) > wire.MaxAddresses {
		return nil, fmt.Errorf("%s names %d servers: give 1 to %d", flag, len(urls), wire.MaxAddresses)
	}
	return urls, nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// addresses returns what goes on air, once the embedded server has its port.
func (p *plan) addresses(port uint16) []string {
	if p.advertised != nil {
		return p.advertised
	}
	scheme := "nats://"
	if p.natsTLS != nil {
		scheme = "tls://"
	}
	return []string{scheme + net.JoinHostPort(p.natsHost, strconv.Itoa(int(port)))}
}
