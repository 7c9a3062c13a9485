// Package tsio carries transport streams over files, pipes, UDP and RTP, and
// sends them in real time.
//
// A stream address is a path, "-" for standard input or output, or
//
//	udp://[SOURCE@]HOST:PORT[?iface=NAME&ttl=N]
//	rtp://[SOURCE@]HOST:PORT[?iface=NAME&ttl=N]
//
// HOST may be a multicast group. A receiver takes datagrams from SOURCE only,
// and a sender sends from it. iface is an interface's name or address.
package tsio

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Stdio is the address of standard input and output.
const Stdio = "-"

// IsNetwork reports whether address is a URL and not a path.
func IsNetwork(address string) bool { return strings.Contains(address, "://") }

// networkAddress is what a URL says, before any name is looked up.
type networkAddress struct {
	rtp                 bool
	source, host, iface string
	port                uint16
	ttl                 uint8 // 0 for the system's
}

func parseAddress(address string) (networkAddress, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	rest, query, _ := strings.Cut(rest, "?")
	scheme = strings.ToLower(scheme)
	a := networkAddress{rtp: scheme == "rtp"}
	if !a.rtp && scheme != "udp" {
		return a, errors.New("a stream address is a file, -, udp://HOST:PORT or rtp://HOST:PORT")
	}
	if source, host, found := strings.Cut(rest, "@"); found {
		a.source, rest = strings.Trim(source, "[]"), host
	}
	host, digits, err := net.SplitHostPort(strings.TrimSuffix(rest, "/"))
	if err != nil {
		return a, fmt.Errorf("want HOST:PORT, such as %s://239.1.1.1:1234: %w", scheme, err)
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil || port == 0 {
		return a, fmt.Errorf("the port is %q: give 1 to 65535", digits)
	}
	a.host, a.port = host, uint16(port)
	err = a.setOptions(query)
	return a, err
}

func (a *networkAddress) setOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return err
	}
	for name := range options {
		switch value := options.Get(name); name {
		case "iface":
			a.iface = value
			if value == "" {
				return errors.New("iface is empty: give an interface's name or address")
			}
		case "ttl":
			ttl, err := strconv.ParseUint(value, 10, 8)
			a.ttl = uint8(ttl)
			if err != nil || ttl == 0 {
				return fmt.Errorf("ttl is %q: give 1 to 255", value)
			}
		default:
			return fmt.Errorf("unknown option %q: the options are iface and ttl", name)
		}
	}
	return nil
}

// endpoint is a network address, resolved.
type endpoint struct {
	rtp    bool
	host   netip.AddrPort
	source netip.Addr
	iface  *net.Interface
	ttl    int
}

func resolve(address string) (endpoint, error) {
	a, err := parseAddress(address)
	if err != nil {
		return endpoint{}, err
	}
	e := endpoint{rtp: a.rtp, ttl: int(a.ttl)}
	host, err := lookUp(cmp.Or(a.host, "0.0.0.0"))
	e.host = netip.AddrPortFrom(host, a.port)
	if err == nil && a.source != "" {
		e.source, err = lookUp(a.source)
		e.source = e.source.WithZone("")
	}
	if err == nil && a.iface != "" {
		e.iface, err = findInterface(a.iface)
	}
	return e, err
}

func lookUp(host string) (netip.Addr, error) {
	resolved, err := net.ResolveIPAddr("ip", host)
	if err != nil {
		return netip.Addr{}, err
	}
	address, _ := netip.AddrFromSlice(resolved.IP)
	return address.Unmap().WithZone(resolved.Zone), nil
}

func findInterface(nameOrAddress string) (*net.Interface, error) {
	all, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, iface := range all {
		addresses, _ := iface.Addrs()
		if iface.Name == nameOrAddress || slices.ContainsFunc(addresses, func(a net.Addr) bool {
			return strings.HasPrefix(a.String(), nameOrAddress+"/")
		}) {
			return &iface, nil
		}
		names = append(names, iface.Name)
	}
	return nil, fmt.Errorf("no interface %q: this machine has %s", nameOrAddress, strings.Join(names, ", "))
}

func (e endpoint) network() string {
	if e.host.Addr().Is4() {
		return "udp4"
	}
	return "udp6"
}
