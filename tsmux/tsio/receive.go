package tsio

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

const socketBuffer = 8 << 20

// receiver yields the packets of one datagram per Read.
type receiver struct {
	*net.UDPConn
	endpoint endpoint
	order    reorderer

	fecConns []*net.UDPConn
	fec      chan []byte // datagrams from fecConns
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
	conn, err := bind(e)
	if err != nil {
		return nil, err
	}
	r := &receiver{UDPConn: conn, endpoint: e}
	if e.fec.columns == 0 {
		return r, nil
	}
	r.order.fec, r.fec = newFECDecoder(e.fec), make(chan []byte, maxPendingFEC)
	for _, offset := range []uint16{columnPortOffset, rowPortOffset} {
		conn, err := bind(e.above(offset))
		if err != nil {
			r.Close()
			return nil, fmt.Errorf("FEC: %w", err)
		}
		r.fecConns = append(r.fecConns, conn)
		go r.receiveFEC(conn)
	}
	return r, nil
}

func bind(e endpoint) (*net.UDPConn, error) {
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
	return conn, nil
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

func (r *receiver) accepts(from netip.AddrPort) bool {
	return !r.endpoint.source.IsValid() || from.Addr().Unmap().WithZone("") == r.endpoint.source
}

func (r *receiver) receiveFEC(conn *net.UDPConn) {
	buffer := make([]byte, maxDatagram)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		if r.accepts(from) && len(r.fec) < cap(r.fec)-1 { // two goroutines send, and neither may block
			r.fec <- bytes.Clone(buffer[:n])
			_ = r.SetReadDeadline(time.Now()) // wakes Read
		}
	}
}

func (r *receiver) Read(b []byte) (int, error) {
	for {
		for len(r.fec) > 0 {
			r.order.admitFEC(<-r.fec, time.Now())
		}
		if payload := r.order.release(time.Now()); payload != nil {
			return copy(b, payload), nil
		}
		if err := r.SetReadDeadline(r.order.deadline()); err != nil {
			return 0, err
		}
		if len(r.fec) > 0 {
			continue // the new deadline has replaced a wake-up
		}
		n, from, err := r.ReadFromUDPAddrPort(b)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			continue
		} else if err != nil {
			return 0, err
		}
		if n == 0 || !r.accepts(from) {
			continue
		}
		// Senders and receivers often disagree on udp:// and rtp://, so both take either.
		payload, isRTP := rtpPayload(b[:n])
		if !isRTP || !r.endpoint.rtp && !isWholePackets(payload) {
			return n, nil
		}
		isNext := r.order.admit(b[:n], payload, time.Now())
		if isNext {
			return copy(b, payload), nil
		}
	}
}

func (r *receiver) Close() error {
	for _, conn := range r.fecConns {
		conn.Close()
	}
	return r.UDPConn.Close()
}
