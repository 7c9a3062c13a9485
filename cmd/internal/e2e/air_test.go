//go:build linux

package e2e

import (
	"bytes"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

// transmitter passes one UDP stream on to several tuners, and watches it.
type transmitter struct {
	t       testing.TB
	in      net.PacketConn
	silent  atomic.Bool
	packets atomic.Int64

	mu       sync.Mutex
	tuners   []net.Addr
	receiver *carousel.Receiver
	controls [][]byte
}

// newTransmitter's receiver takes a file again only when its module's version has
// changed, so it follows the control file only if restarts never reuse a version.
func newTransmitter(t testing.TB) *transmitter {
	x := &transmitter{t: t, in: testenv.Must(net.ListenPacket("udp", "127.0.0.1:0"))}
	x.receiver = carousel.NewReceiver(carousel.ReceiverConfig{
		Want:   func(path string) bool { return path == wire.ControlPath },
		OnFile: func(_ string, file []byte) { x.controls = append(x.controls, bytes.Clone(file)) },
	})
	t.Cleanup(func() { x.in.Close() })
	go x.relay()
	return x
}

func (x *transmitter) address() string { return "udp://" + x.in.LocalAddr().String() }

// tuner returns an address at which the stream can be received.
func (x *transmitter) tuner() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	address := freeAddress()
	x.tuners = append(x.tuners, testenv.Must(net.ResolveUDPAddr("udp", address)))
	return "udp://" + address
}

func (x *transmitter) relay() {
	datagram := make([]byte, 2048)
	for {
		n, _, err := x.in.ReadFrom(datagram)
		if err != nil {
			return
		}
		x.mu.Lock()
		for at := 0; at+tsmux.PacketSize <= n; at += tsmux.PacketSize {
			x.receiver.Feed((*tsmux.Packet)(datagram[at:]))
			x.packets.Add(1)
		}
		for _, tuner := range x.tuners {
			if !x.silent.Load() {
				_, _ = x.in.WriteTo(datagram[:n], tuner)
			}
		}
		x.mu.Unlock()
	}
}

// overlap runs while a deposed station may still be sending its last control file,
// and keeps that repeat from counting as a fall of the serial.
func (x *transmitter) overlap(s *station, during func()) {
	x.t.Helper()
	before := x.heard(s)
	during()
	x.mu.Lock()
	defer x.mu.Unlock()
	known := x.controls[:len(before):len(before)]
	for _, file := range x.controls[len(before):] {
		if !slices.ContainsFunc(known, func(old []byte) bool { return bytes.Equal(old, file) }) {
			known = append(known, file)
		}
	}
	x.controls = known
}

// heard returns the control files so far, and checks that their serials rise.
func (x *transmitter) heard(s *station) (controls []*wire.Control) {
	x.t.Helper()
	trust := testenv.Must(keys.ReadPublic(s.file("station.pub")))
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, file := range x.controls {
		if controls = append(controls, testenv.Must(wire.VerifyControl(file, trust))); i > 0 && controls[i].Serial < controls[i-1].Serial {
			x.t.Fatalf("serial %d follows %d", controls[i].Serial, controls[i-1].Serial)
		}
	}
	return controls
}

// awaitSerial waits for a control file with a serial above the given one.
func (x *transmitter) awaitSerial(s *station, above uint64) (serial uint64) {
	x.t.Helper()
	eventually(x.t, "a newer control file is on air", func() bool {
		for _, control := range x.heard(s) {
			serial = control.Serial
		}
		return serial > above
	})
	return serial
}
