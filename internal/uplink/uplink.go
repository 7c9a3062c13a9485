// Package uplink is a box's end of the direct channel: it proves who the box is,
// trusts only what the signed control file vouches for, and keeps trying.
package uplink

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

const (
	dialTimeout = 15 * time.Second // a station may be admitting a crowd
	pingEvery   = 2 * time.Minute  // the third without an answer ends a dead link
)

// Config is what a box connects with.
type Config struct {
	Key       ed25519.PrivateKey // the box's own; its id is box.KeyID of the public half
	Token     string
	Addresses []string // from the control file
	Anchor    []byte   // from the control file
}

// ErrRefused marks an attempt in which a server was there, and did not let the box in.
var ErrRefused = errors.New("not admitted")

// Connect tries each address once. Unless the extra options say otherwise, the
// connection ends for good when it is lost.
func Connect(config Config, extra ...nats.Option) (*nats.Conn, error) {
	d := &dialer{}
	options, err := config.options(d)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(strings.Join(config.Addresses, ","), append(options, extra...)...)
	if err != nil && d.reached {
		d.hangUp()
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return conn, err
}

// Persist has a connection that many emulated boxes share come back by itself.
func Persist(options *nats.Options) error {
	options.AllowReconnect, options.MaxReconnect, options.ReconnectWait = true, -1, firstRetry
	options.IgnoreAuthErrorAbort = true // a station that is starting refuses everyone
	return nil
}

func (config Config) options(d *dialer) ([]nats.Option, error) {
	if len(config.Addresses) == 0 {
		return nil, errors.New("the control file names no direct channel")
	}
	options := []nats.Option{
		Identity(config.Key),
		nats.Token(config.Token),
		nats.IgnoreDiscoveredServers(),
		nats.Timeout(dialTimeout),
		nats.SetCustomDialer(d),
		nats.PingInterval(pingEvery),
		nats.NoReconnect(),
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
	last    net.Conn
	reached bool
}

func (d *dialer) Dial(network, address string) (conn net.Conn, err error) {
	d.hangUp()
	d.last, err = net.DialTimeout(network, address, dialTimeout)
	d.reached = d.reached || err == nil
	return d.last, err
}

func (d *dialer) hangUp() {
	if d.last != nil {
		_ = d.last.Close() // it may be closed already
	}
}
