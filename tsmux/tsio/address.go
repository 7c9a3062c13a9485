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

// endpoint is a network address, resolved.
type endpoint struct {
	rtp    bool
	host   netip.AddrPort
	source netip.Addr
	iface  *net.Interface
	ttl    int
}

func parseEndpoint(address string) (endpoint, error) {
	scheme, rest, _ := strings.Cut(address, "://")
	rest, query, _ := strings.Cut(rest, "?")
	scheme = strings.ToLower(scheme)
	e := endpoint{rtp: scheme == "rtp"}
	if !e.rtp && scheme != "udp" {
		return e, errors.New("a stream address is a file, -, udp://HOST:PORT or rtp://HOST:PORT")
	}
	if source, host, found := strings.Cut(rest, "@"); found {
		if rest = host; source != "" {
			resolved, err := net.ResolveIPAddr("ip", strings.Trim(source, "[]"))
			if err != nil {
				return e, err
			}
			e.source, _ = netip.AddrFromSlice(resolved.IP)
			e.source = e.source.Unmap()
		}
	}
	host, err := net.ResolveUDPAddr("udp", strings.TrimSuffix(rest, "/"))
	if err != nil {
		return e, fmt.Errorf("want HOST:PORT, such as %s://239.1.1.1:1234: %w", scheme, err)
	}
	if host.Port == 0 {
		return e, errors.New("give a port from 1 to 65535")
	}
	if host.IP == nil {
		host.IP = net.IPv4zero
	}
	e.host = netip.AddrPortFrom(host.AddrPort().Addr().Unmap(), uint16(host.Port))
	return e, e.setOptions(query)
}

func (e *endpoint) setOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return err
	}
	for name := range options {
		switch value := options.Get(name); name {
		case "iface":
			if e.iface, err = findInterface(value); err != nil {
				return err
			}
		case "ttl":
			if e.ttl, err = strconv.Atoi(value); err != nil || e.ttl < 1 || e.ttl > 255 {
				return fmt.Errorf("ttl is %q: give 1 to 255", value)
			}
		default:
			return fmt.Errorf("unknown option %q: the options are iface and ttl", name)
		}
	}
	return nil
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
