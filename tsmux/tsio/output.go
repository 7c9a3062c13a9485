package tsio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/oddci/oddci/tsmux"
)

const (
	packetsPerDatagram = 7
	maxPayload         = packetsPerDatagram * 204
)

// Create opens a stream address for writing.
//
// On the network, write whole packets: up to seven of any size make one
// datagram, and a longer write is cut after every seven. Once a
// datagram has gone out, a failure to send no longer ends the stream: it goes
// to warn, once per outage. So does the lack of a [Link]'s peer. warn may be nil.
func Create(address string, warn func(error)) (io.WriteCloser, error) {
	if address == Stdio {
		return nopCloser{os.Stdout}, nil
	}
	if !IsNetwork(address) {
		// Write-only, so that a named pipe waits for its reader and notices when it leaves.
		return os.OpenFile(address, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	}
	if warn == nil {
		warn = func(error) {}
	}
	out, err := createNetwork(address, warn)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Redact(address), err)
	}
	return out, nil
}

// CheckOutput returns the error that [Create] would give for a URL, without calling its peer.
func CheckOutput(address string) error {
	var out io.Closer
	var err error
	if open := registered[schemeOf(address)]; open != nil {
		out, err = open(address)
	} else {
		out, err = dial(address, nil)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Redact(address), err)
	}
	return out.Close()
}

func createNetwork(address string, warn func(error)) (io.WriteCloser, error) {
	open := registered[schemeOf(address)]
	if open == nil {
		return dial(address, warn)
	}
	link, err := open(address)
	if err != nil {
		return nil, err
	}
	return startLinkWriter(link, warn), nil
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// sender leaves its socket unconnected, so that a missing receiver is no error.
type sender struct {
	conn          *net.UDPConn
	to            endpoint
	rtp           *rtpWriter
	fec           *fecEncoder
	warn          func(error)
	onAir, outage bool
}

func dial(address string, warn func(error)) (*sender, error) {
	e, err := resolve(address)
	if err != nil {
		return nil, err
	}
	if e.host.Addr().IsUnspecified() {
		return nil, errors.New("name the host or the group to send to")
	}
	if e.iface != nil && !e.host.Addr().IsMulticast() {
		return nil, errors.New("iface applies to multicast only: choose a unicast sender's address with SOURCE@HOST")
	}
	conn, err := net.ListenUDP(e.network(), &net.UDPAddr{IP: e.source.AsSlice()})
	if err != nil {
		return nil, err
	}
	if err := route(conn, e); err != nil {
		conn.Close()
		return nil, err
	}
	s := &sender{conn: conn, to: e, warn: warn}
	if e.rtp {
		s.rtp = newRTPWriter()
	}
	if e.fec.columns > 0 {
		// FEC does not carry the source, so decoders give a rebuilt datagram the source 0.
		s.rtp.source, s.fec = 0, newFECEncoder(e.fec, s.sendFEC)
	}
	return s, nil
}

func route(conn *net.UDPConn, e endpoint) error {
	v4, v6 := ipv4.NewPacketConn(conn), ipv6.NewPacketConn(conn)
	setInterface, setTTL, setGroupTTL := v6.SetMulticastInterface, v6.SetHopLimit, v6.SetMulticastHopLimit
	if e.host.Addr().Is4() {
		setInterface, setTTL, setGroupTTL = v4.SetMulticastInterface, v4.SetTTL, v4.SetMulticastTTL
	}
	if e.iface != nil {
		if err := setInterface(e.iface); err != nil {
			return err
		}
	}
	switch {
	case e.ttl == 0:
		return nil
	case e.host.Addr().IsMulticast():
		return setGroupTTL(e.ttl)
	}
	return setTTL(e.ttl)
}

// datagramSize returns how many bytes of a write go into each datagram, given a pkt_size or 0.
func datagramSize(packets []byte, limit int) int {
	if len(packets) <= cmp.Or(min(limit, maxPayload), maxPayload) {
		return len(packets)
	}
	size := tsmux.PacketSize
	for _, other := range [...]int{204, 192} {
		if len(packets)%other == 0 && len(packets)%tsmux.PacketSize != 0 {
			size = other
		}
	}
	return size * min(max(cmp.Or(limit, maxPayload)/size, 1), packetsPerDatagram)
}

func (s *sender) Write(b []byte) (int, error) {
	size := datagramSize(b, s.to.maxPayload)
	for sent := 0; sent < len(b); sent += size {
		if err := s.send(b[sent:min(sent+size, len(b))]); err != nil {
			return sent, err
		}
	}
	return len(b), nil
}

func (s *sender) send(datagram []byte) error {
	if s.rtp != nil {
		datagram = s.rtp.wrap(datagram)
	}
	_, err := s.conn.WriteToUDPAddrPort(datagram, s.to.host)
	if s.fec != nil {
		s.fec.add(datagram)
	}
	if err != nil && (!s.onAir || errors.Is(err, net.ErrClosed)) {
		return err
	}
	if err != nil && !s.outage {
		s.warn(err)
	}
	s.onAir, s.outage = true, err != nil
	return nil
}

func (s *sender) sendFEC(portOffset uint16, datagram []byte) {
	_, _ = s.conn.WriteToUDPAddrPort(datagram, s.to.above(portOffset).host) // the media datagrams report an outage
}

func (s *sender) Close() error {
	if s.fec != nil {
		s.fec.flush()
	}
	return s.conn.Close()
}
