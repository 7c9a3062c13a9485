package tsio

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/oddci/oddci/tsmux"
)

const socketBuffer = 8 << 20

// receiver yields the packets of one datagram per Read.
type receiver struct {
	*net.UDPConn
	endpoint endpoint
	order    reorderer
}

type groupMember interface {
	JoinGroup(*net.Interface, net.Addr) error
	JoinSourceSpecificGroup(_ *net.Interface, group, source net.Addr) error
}

func listen(address string) (*receiver, error) {
	e, err := resolve(address)
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenUDP(e.network(), net.UDPAddrFromAddrPort(e.host))
	if err != nil {
		return nil, err
	}
	// Systems cap this, some with an error. Reading in the background makes up for a small buffer.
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
		if payload := r.order.release(time.Now()); payload != nil {
			return copy(b, payload), nil
		}
		if err := r.SetReadDeadline(r.order.deadline()); err != nil {
			return 0, err
		}
		n, from, err := r.ReadFromUDPAddrPort(b)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		} else if err != nil {
			return 0, err
		}
		if source := r.endpoint.source; n == 0 || source.IsValid() && from.Addr().Unmap().WithZone("") != source {
			continue
		}
		// Senders and receivers often disagree on udp:// and rtp://, so both take either.
		payload, isRTP := rtpPayload(b[:n])
		if !isRTP || !r.endpoint.rtp && payload[0] != tsmux.SyncByte {
			return n, nil
		}
		isNext := r.order.admit(b, payload, time.Now())
		if isNext {
			return copy(b, payload), nil
		}
	}
}
