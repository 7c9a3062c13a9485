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
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) { refusal = unix.SetsockoptInt(int(fd), level, option, 0) })
	if errors.Is(refusal, unix.ENOPROTOOPT) {
		// Old kernels lack the option.
		return err
	}
	return errors.Join(err, refusal)
}

// isEmpty reports whether no datagram waits in the socket.
func (r *receiver) isEmpty() (empty bool) {
	raw, err := r.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed socket fails the next read
			size, err := unix.IoctlGetUint32(int(fd), unix.SIOCINQ)
			empty = err == nil && size == 0
		})
	}
	return empty
}
