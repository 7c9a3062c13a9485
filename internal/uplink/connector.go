package uplink

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
)

const (
	signOffTimeout = time.Second
	tokenPollEvery = time.Second
)

// connector keeps a connection to one set of addresses. nats.go holds a connection's lock
// while it writes, for up to a minute, so heartbeats leave on a goroutine of
// their own: their sender also serves the tuner and the owner.
type connector struct {
	config      Config
	id          box.ID
	beatSubject string
	to          Listener
	token       Token
	log         zerolog.Logger
	// Each takes a line a minute, so that one kind of trouble does not hide another.
	failureLog, refusalLog, fileLog zerolog.Logger

	online       atomic.Pointer[nats.Conn] // nil while it is not
	beat         chan []byte               // the newest that has not left
	stop, closed chan struct{}
}

func newConnector(config Config, token Token, to Listener, log zerolog.Logger) *connector {
	id := box.KeyID(keys.Public(config.Key))
	sampled := func() zerolog.Logger { return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}) }
	return &connector{
		config: config, token: token, id: id, beatSubject: wire.Beats.Subject(id), to: to,
		log: log, failureLog: sampled(), refusalLog: sampled(), fileLog: sampled(),
		beat: make(chan []byte, 1), stop: make(chan struct{}), closed: make(chan struct{}),
	}
}

// publish takes one heartbeat at a time, and results concurrently.
func (c *connector) publish(subject string, message []byte) error {
	conn := c.online.Load()
	if conn == nil {
		return nats.ErrDisconnected
	}
	if subject != c.beatSubject {
		return conn.Publish(subject, message)
	}
	select {
	case <-c.beat:
	default:
	}
	c.beat <- bytes.Clone(message)
	return nil
}

// keep connects once that is wanted, and again after each failure, until the connector is closed.
func (c *connector) keep(wanted <-chan struct{}, retry backoff, rejoin func() time.Duration) {
	defer close(c.closed)
	select {
	case <-c.stop:
		return
	case <-wanted:
	}
	var wait time.Duration
	if retry.rejoin > 0 {
		wait = retry.next(false, 0)
	}
	for refused := false; c.pause(wait, refused, rejoin); {
		c.reloadToken()
		c.config.Token = c.token.Value
		ended := make(chan struct{})
		conn, err := Connect(c.config,
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.failed(err) }),
			nats.ClosedHandler(func(*nats.Conn) { close(ended) }))
		if err == nil {
			retry, err = backoff{}, c.serve(conn, ended)
		}
		c.failed(err)
		refused = errors.Is(err, ErrRefused)
		wait = retry.next(refused, rejoin())
	}
}

// pause reports whether the connector is still open after a wait. A box that was refused
// watches its token file meanwhile, and with a new token waits only as after a first failure.
func (c *connector) pause(wait time.Duration, refused bool, rejoin func() time.Duration) bool {
	var polls <-chan time.Time
	if refused {
		polls = time.Tick(tokenPollEvery)
	}
	for over := time.After(wait); ; {
		select {
		case <-c.stop:
			return false
		case <-over:
			return true
		case <-polls:
			if c.reloadToken() {
				over = time.After(new(backoff).next(false, rejoin()))
			}
		}
	}
}

func (c *connector) reloadToken() (changed bool) {
	changed, err := c.token.reload()
	if err != nil {
		c.fileLog.Warn().Err(err).Msg("station: keeping the last enrolment token")
	}
	if changed {
		c.log.Info().Msgf("station: using the new enrolment token in %s", c.token.File)
	}
	return changed
}

// serve returns when the connection, or the connector, has ended.
func (c *connector) serve(conn *nats.Conn, ended <-chan struct{}) error {
	defer conn.Close()
	_, errResets := conn.Subscribe(wire.Resets.Subject(c.id), func(m *nats.Msg) { c.to.Reset(c.id, m.Data) })
	_, errLeases := conn.Subscribe(wire.Leases.Subject(c.id), func(m *nats.Msg) { c.to.Lease(c.id, m.Data) })
	if err := errors.Join(errResets, errLeases); err != nil {
		return err
	}
	c.log.Info().Str("address", conn.ConnectedUrlRedacted()).Msg("station: connected")
	c.online.Store(conn)
	defer c.online.Store(nil)
	c.to.Connected()
	for {
		select {
		case beat := <-c.beat:
			_ = conn.Publish(c.beatSubject, beat) // the next one makes up for it
		case <-ended:
			return cmp.Or(conn.LastError(), nats.ErrConnectionClosed)
		case <-c.stop:
			c.signOff(conn)
			return nil
		}
	}
}

// signOff sends the last heartbeat. If that fails the station finds out by the silence.
func (c *connector) signOff(conn *nats.Conn) {
	select {
	case beat := <-c.beat:
		_ = conn.Publish(c.beatSubject, beat)
	default:
	}
	if conn.IsConnected() {
		_ = conn.FlushTimeout(signOffTimeout)
	}
}

func (c *connector) failed(err error) {
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		c.refusalLog.Warn().Msg(c.token.refusal())
	case errors.Is(err, io.EOF):
		c.failureLog.Warn().Msg("station: it has closed the connection; trying again")
	case err != nil:
		c.failureLog.Warn().Err(err).Msg("station: no connection; trying again")
	}
}

// close does not wait for a dial, which then ends by itself.
func (c *connector) close() {
	close(c.stop)
	select {
	case <-c.closed:
	case <-time.After(signOffTimeout):
	}
}
