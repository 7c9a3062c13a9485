package tsio

import (
	"errors"
	"net"

	"golang.org/x/sys/unix"
)

// receiveOwnGroupsOnly keeps out the other groups on the same port, which
// Linux delivers as soon as any program on the machine has joined them.
func receiveOwnGroupsOnly(conn *net.UDPConn, e endpoint) error {
	level, option := unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_ALL
	if e.host.Addr().Is4() {
		level, option = unix.IPPROTO_IP, unix.IP_MULTICAST_ALL
	}
	err := withDescriptor(conn, func(fd uintptr) error { return unix.SetsockoptInt(int(fd), level, option, 0) })
	if errors.Is(err, unix.ENOPROTOOPT) {
		// Old kernels lack the option.
		return nil
	}
	return err
}

// isEmpty reports whether no datagram waits in the socket.
func (r *receiver) isEmpty() bool {
	var size uint32
	err := withDescriptor(r, func(fd uintptr) (err error) {
		size, err = unix.IoctlGetUint32(int(fd), unix.SIOCINQ)
		return err
	})
	return err == nil && size == 0
}
