// Package tsio carries transport streams over files, pipes, tuners and networks, and
// sends them in real time.
//
// A stream address is a path, "-" for standard input or output, or
//
//	udp://[SOURCE@]HOST:PORT[?iface=NAME&ttl=N&pkt_size=N]
//	rtp://[SOURCE@]HOST:PORT[?iface=NAME&ttl=N&pkt_size=N&fec=LxD]
//	http[s]://[USER:PASSWORD@]HOST/PATH, for input
//	srt://HOST:PORT, in a program that imports package tsio/srt
//
// HOST may be a multicast group. A receiver takes datagrams from SOURCE only,
// and a sender sends from it. iface is an interface's name or address. An input path may
// also be a pcap or pcapng capture, or a Linux DVB demultiplexer.
//
// Inputs report outages to the zerolog logger of their context, if it has one.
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

	"github.com/oddci/oddci/tsmux"
)

// Stdio is the address of standard input and output.
const Stdio = "-"

// IsNetwork reports whether address is a URL and not a path.
func IsNetwork(address string) bool { return strings.Contains(address, "://") }

func schemeOf(address string) string {
	scheme, _, found := strings.Cut(address, "://")
	if !found {
		return ""
	}
	return strings.ToLower(scheme)
}

func isDatagram(address string) bool { return schemeOf(address) == "udp" || schemeOf(address) == "rtp" }

func isHTTP(address string) bool { return schemeOf(address) == "http" || schemeOf(address) == "https" }

// networkAddress is what a URL says, before any name is looked up.
type networkAddress struct {
	rtp                 bool
	source, host, iface string
	port                uint16
	ttl                 uint8 // 0 for the system's
	maxPayload          int   // of a datagram that is sent, or 0
	fec                 fecMatrix
}

func parseAddress(address string) (networkAddress, error) {
	scheme := schemeOf(address)
	a := networkAddress{rtp: scheme == "rtp"}
	switch {
	case scheme == "srt":
		return a, errors.New("this program has no SRT: receive it with oddci, and pass it on to udp://HOST:PORT")
	case isHTTP(address):
		return a, errors.New("HTTP is for input only: send to udp://HOST:PORT, rtp://HOST:PORT or srt://HOST:PORT")
	case !isDatagram(address):
		return a, errors.New("a stream address is a file, -, udp://HOST:PORT, rtp://HOST:PORT, srt://HOST:PORT or an http:// URL")
	}
	// These addresses have no secrets. One that was given by mistake stays out of the errors.
	_, rest, _ := strings.Cut(Redact(address), "://")
	rest, query, _ := strings.Cut(rest, "?")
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
	if err == nil && a.fec.columns > 0 && port > 0xFFFF-rowPortOffset {
		err = fmt.Errorf("FEC needs ports %d and %d too: give a lower port", port+columnPortOffset, port+rowPortOffset)
	}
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
		case "pkt_size":
			a.maxPayload, err = ParsePacketSize(value)
		case "fec":
			a.fec, err = parseFECMatrix(value)
			if !a.rtp {
				return errors.New("FEC protects RTP only: use rtp://")
			}
		default:
			return fmt.Errorf("unknown option %q: the options are iface, ttl, pkt_size and fec", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ParsePacketSize reads the value of pkt_size, which as in ffmpeg is the most bytes in a datagram.
func ParsePacketSize(value string) (int, error) {
	size, err := strconv.ParseUint(value, 10, 16)
	if err != nil || size < tsmux.PacketSize {
		return 0, errors.New("pkt_size is the most bytes in a datagram: give 188 to 65535, such as 1316")
	}
	return int(size), nil
}

// endpoint is a network address, resolved.
type endpoint struct {
	rtp        bool
	host       netip.AddrPort
	source     netip.Addr
	iface      *net.Interface
	ttl        int
	maxPayload int
	fec        fecMatrix
}

func resolve(address string) (endpoint, error) {
	a, err := parseAddress(address)
	if err != nil {
		return endpoint{}, err
	}
	e := endpoint{rtp: a.rtp, ttl: int(a.ttl), maxPayload: a.maxPayload, fec: a.fec}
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

// above returns the endpoint so many ports higher.
func (e endpoint) above(ports uint16) endpoint {
	e.host = netip.AddrPortFrom(e.host.Addr(), e.host.Port()+ports)
	return e
}

func (e endpoint) network() string {
	if e.host.Addr().Is4() {
		return "udp4"
	}
	return "udp6"
}
