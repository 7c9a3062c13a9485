//go:build !linux

package tsio

import "net"

func receiveOwnGroupsOnly(*net.UDPConn, endpoint) error { return nil }
