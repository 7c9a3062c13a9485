package tsio

import (
	"errors"
	"fmt"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const socketBuffer = 8 << 20

// receiver yields the packets of one datagram per Read.
type receiver struct {
	*net.UDPConn
	endpoint endpoint
	rtp      rtpReader
}

type groupMember interface {
	JoinGroup(*net.Interface, net.Addr) error
	JoinSourceSpecificGroup(_ *net.Interface, group, source net.Addr) error
}

func listen(address string) (*receiver, error) {
	e, err := parseEndpoint(address)
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP(e.network(), net.UDPAddrFromAddrPort(e.host))
	if err != nil {
		return nil, err
	}
	// Systems cap this, some with an error. The feed makes up for a small buffer.
	_ = conn.SetReadBuffer(socketBuffer)
	if e.host.Addr().IsMulticast() {
		if err := errors.Join(receiveOwnGroupsOnly(conn, e), join(conn, e)); err != nil {
			conn.Close()
			return nil, fmt.Errorf("cannot join the group (name an interface with ?iface=): %w", err)
		}
	}
	return &receiver{UDPConn: conn, endpoint: e}, nil
}

func join(conn *net.UDPConn, e endpoint) error {
	var member groupMember = ipv6.NewPacketConn(conn)
	if e.host.Addr().Is4() {
		member = ipv4.NewPacketConn(conn)
	}
	group := &net.UDPAddr{IP: e.host.Addr().AsSlice()}
	if e.source.IsValid() {
		return member.JoinSourceSpecificGroup(e.iface, group, &net.UDPAddr{IP: e.source.AsSlice()})
	}
	return member.JoinGroup(e.iface, group)
}

func (r *receiver) Read(b []byte) (int, error) {
	for {
		n, from, err := r.ReadFromUDPAddrPort(b)
		if err != nil {
			return 0, err
		}
		if source := r.endpoint.source; source.IsValid() && from.Addr().Unmap().WithZone("") != source {
			continue
		}
		if payload := r.rtp.unwrap(b[:n], r.endpoint.rtp); len(payload) > 0 {
			return copy(b, payload), nil
		}
	}
}
