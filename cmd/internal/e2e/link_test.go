//go:build linux

package e2e

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

// link carries TCP connections. While it is locked it holds their bytes back, as a partition does.
type link struct {
	sync.RWMutex
	deaths atomic.Int64 // each one silences the connections of the time for good, as a loss of power does
}

// to returns an address that leads to target.
func (l *link) to(t testing.TB, target string) string {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", target); err != nil {
				near.Close()
			} else {
				go l.carry(near, far)
				go l.carry(far, near)
			}
		}
	}()
	return listener.Addr().String()
}

func (l *link) carry(from, to net.Conn) {
	defer to.Close()
	for buffer, born := make([]byte, 32<<10), l.deaths.Load(); ; {
		n, err := from.Read(buffer)
		if l.deaths.Load() != born {
			n = 0
		}
		l.RLock()
		_, _ = to.Write(buffer[:n]) // the other direction ends when it fails
		l.RUnlock()
		if err != nil {
			return
		}
	}
}
