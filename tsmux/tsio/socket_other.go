//go:build !linux

package tsio

import "net"

func receiveOwnGroupsOnly(*net.UDPConn, endpoint) error { return nil }

// isEmpty is never sure here, so sockets are not read in batches.
func (*receiver) isEmpty() bool { return false }
