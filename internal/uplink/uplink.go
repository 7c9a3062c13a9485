// Package uplink is a box's end of the direct channel: it proves who the box is,
// trusts only what the signed control file vouches for, and keeps trying.
package uplink

import (
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

const (
	firstRetry  = 500 * time.Millisecond
	lastRetry   = 4 * time.Second
	lastRefusal = time.Minute
	dialTimeout = 15 * time.Second // a station that has just restarted admits a crowd
	pingEvery   = 2 * time.Minute  // the third without an answer ends a dead link
)

// Config is what a box connects with.
type Config struct {
	Key       ed25519.PrivateKey // the box's own; its id is box.KeyID of the public half
	Token     string
	Addresses []string // from the control file
	Anchor    []byte   // from the control file
}

// Connect returns a connection even if the station is down or refuses the box,
// and goes on trying. Subscribe at once; Publish fails while it is offline.
// It closes for good only at an error from the server that nats.go does not know.
// [nats.ReconnectErrHandler] among the extra options tells why an attempt failed.
func Connect(config Config, extra ...nats.Option) (*nats.Conn, error) {
	options, err := config.options()
	if err != nil {
		return nil, err
	}
	return nats.Connect(strings.Join(config.Addresses, ","), append(options, extra...)...)
}

func (config Config) options() ([]nats.Option, error) {
	if len(config.Addresses) == 0 {
		return nil, errors.New("the control file names no direct channel")
	}
	d := &dialer{}
	options := []nats.Option{
		Identity(config.Key),
		nats.Token(config.Token),
		nats.IgnoreDiscoveredServers(),
		nats.Timeout(dialTimeout),
		nats.SetCustomDialer(d),
		nats.PingInterval(pingEvery),
		nats.ReconnectBufSize(-1),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.CustomReconnectDelay(d.backoff),
		nats.IgnoreAuthErrorAbort(),                                       // a station that is starting refuses everyone
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default one prints
	}
	if len(config.Anchor) == 0 {
		return options, nil
	}
	pinned, err := Pin(config.Anchor, config.Addresses)
	return append(options, nats.Secure(pinned)), err
}

// Identity proves to a NATS server that the caller holds key, by signing its nonce.
func Identity(key ed25519.PrivateKey) nats.Option {
	return nats.Nkey(User(key), func(nonce []byte) ([]byte, error) { return ed25519.Sign(key, nonce), nil })
}

// User returns the name under which a NATS server knows the holder of key.
func User(key ed25519.PrivateKey) string {
	user, _ := nkeys.Encode(nkeys.PrefixByteUser, key.Public().(ed25519.PublicKey)) // only an unknown prefix fails
	return string(user)
}

// dialer closes the socket of an attempt that failed, which nats.go leaves to the garbage collector.
type dialer struct {
	last     net.Conn
	refusals int // rounds in a row in which a server was there, and did not let the box in
}

func (d *dialer) Dial(network, address string) (conn net.Conn, err error) {
	if d.last != nil {
		_ = d.last.Close() // it may be closed already
	}
	d.last, err = net.DialTimeout(network, address, dialTimeout)
	return d.last, err
}

// backoff is drawn from the upper three quarters of a window that doubles, so that
// an audience which lost the station together does not return together. The window
// grows further only while a server turns the box away: such attempts cost the
// station, and a crowd that kept them up would keep itself out.
func (d *dialer) backoff(attempt int) time.Duration {
	if d.refusals++; attempt == 1 || d.last == nil {
		d.refusals = 0
	}
	window := min(firstRetry<<min(attempt, 8), lastRetry)
	window = min(window<<min(max(d.refusals-1, 0), 8), lastRefusal)
	return window - rand.N(window*3/4)
}
