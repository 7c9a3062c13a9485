package uplink

import (
	"bufio"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

// peer is the server's end of a connection, for what a sound server cannot be made to do.
type peer struct {
	net.Conn
	t     *testing.T
	lines *bufio.Scanner
}

type unheeding struct{ Listener }

func (unheeding) Connected() {}

func linkTo(t *testing.T, server net.Listener, rejoin time.Duration) *Link {
	link := NewLink(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Token{Value: "token"}, zerolog.Nop())
	link.Follow(&wire.Control{Addresses: []string{server.Addr().String()}, Pace: wire.Pace{Rejoin: rejoin}}, unheeding{})
	t.Cleanup(func() {
		server.Close()
		link.Close()
	})
	return link
}

func connectorToPeers(t *testing.T) (l *connector, accept func() peer) {
	t.Parallel()
	server := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	link := linkTo(t, server, 0)
	_ = link.Publish("", nil) // it fails, and has the link connect
	return link.connector.Load(), func() peer {
		testenv.Check(t, server.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute)))
		conn := testenv.Must(server.Accept())
		t.Cleanup(func() { conn.Close() })
		return peer{conn, t, bufio.NewScanner(conn)}
	}
}

func (p peer) await(text string) {
	for p.lines.Scan() {
		if p.lines.Text() == "PING" {
			fmt.Fprint(p, "PONG\r\n")
		}
		if strings.Contains(p.lines.Text(), text) {
			return
		}
	}
	p.t.Fatalf("the box never said %q", text)
}

func (p peer) admit(l *connector) peer {
	fmt.Fprint(p, `INFO {"nonce":"n","max_payload":1000}`+"\r\n")
	p.await("SUB oddci.box.lease.")
	for l.publish(l.beatSubject, []byte("alive")) != nil {
		time.Sleep(time.Millisecond)
	}
	p.await("alive")
	return p
}

func TestALinkConnectsOnlyAtItsFirstHeartbeatAndThenKeepsToTheRejoinWindow(t *testing.T) {
	t.Parallel()
	server := testenv.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	link := linkTo(t, server, 1e6*time.Hour)
	accept := func(within time.Duration) (net.Conn, error) {
		testenv.Check(t, server.SetDeadline(time.Now().Add(within)))
		return server.Accept()
	}
	if _, err := accept(200 * time.Millisecond); err == nil {
		t.Fatal("it connects before its turn")
	}
	_ = link.Publish("", nil)
	testenv.Must(accept(time.Minute)).Close()
	if _, err := accept(firstRetry + 200*time.Millisecond); err == nil {
		t.Error("it comes back at once")
	}
}

func TestAConnectionThatEndsForGoodIsReplaced(t *testing.T) {
	l, accept := connectorToPeers(t)
	fmt.Fprint(accept().admit(l), "-ERR 'Maximum Payload Violation'\r\n")
	accept().admit(l)
}

func TestASilentServerHoldsUpNoHeartbeat(t *testing.T) {
	l, accept := connectorToPeers(t)
	accept().admit(l).Close()
	silent := accept()
	for !errors.Is(l.publish(l.beatSubject, nil), nats.ErrDisconnected) {
		time.Sleep(time.Millisecond)
	}
	silent.admit(l) // had publish waited for this attempt, it would be over by now
}
