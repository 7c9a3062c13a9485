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

// line keeps a connection to one set of addresses. nats.go holds a connection's lock
// while it writes, for up to a minute, so heartbeats leave on a goroutine of
// their own: their sender also serves the tuner and the owner.
type line struct {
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

func newLine(config Config, token Token, to Listener, log zerolog.Logger) *line {
	id := box.KeyID(keys.Public(config.Key))
	sampled := func() zerolog.Logger { return log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}) }
	return &line{
		config: config, token: token, id: id, beatSubject: wire.Beats.Subject(id), to: to,
		log: log, failureLog: sampled(), refusalLog: sampled(), fileLog: sampled(),
		beat: make(chan []byte, 1), stop: make(chan struct{}), closed: make(chan struct{}),
	}
}

// publish takes one heartbeat at a time, and results concurrently.
func (l *line) publish(subject string, message []byte) error {
	conn := l.online.Load()
	if conn == nil {
		return nats.ErrDisconnected
	}
	if subject != l.beatSubject {
		return conn.Publish(subject, message)
	}
	select {
	case <-l.beat:
	default:
	}
	l.beat <- bytes.Clone(message)
	return nil
}

// keep connects once that is wanted, and again after each failure, until the line is closed.
func (l *line) keep(wanted <-chan struct{}, retry backoff, rejoin func() time.Duration) {
	defer close(l.closed)
	select {
	case <-l.stop:
		return
	case <-wanted:
	}
	var wait time.Duration
	if retry.rejoin > 0 {
		wait = retry.next(false, 0)
	}
	for refused := false; l.pause(wait, refused, rejoin); {
		l.reloadToken()
		l.config.Token = l.token.Value
		ended := make(chan struct{})
		conn, err := Connect(l.config,
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { l.failed(err) }),
			nats.ClosedHandler(func(*nats.Conn) { close(ended) }))
		if err == nil {
			retry, err = backoff{}, l.serve(conn, ended)
		}
		l.failed(err)
		refused = errors.Is(err, errRefused)
		wait = retry.next(refused, rejoin())
	}
}

// pause reports whether the line is still open after a wait. A box that was refused
// watches its token file meanwhile, and with a new token waits only as after a first failure.
func (l *line) pause(wait time.Duration, refused bool, rejoin func() time.Duration) bool {
	var polls <-chan time.Time
	if refused {
		polls = time.Tick(tokenPollEvery)
	}
	for over := time.After(wait); ; {
		select {
		case <-l.stop:
			return false
		case <-over:
			return true
		case <-polls:
			if l.reloadToken() {
				over = time.After(new(backoff).next(false, rejoin()))
			}
		}
	}
}

func (l *line) reloadToken() (changed bool) {
	changed, err := l.token.reload()
	if err != nil {
		l.fileLog.Warn().Err(err).Msg("station: keeping the last enrolment token")
	}
	if changed {
		l.log.Info().Msgf("station: using the new enrolment token in %s", l.token.File)
	}
	return changed
}

// serve returns when the connection, or the line, has ended.
func (l *line) serve(conn *nats.Conn, ended <-chan struct{}) error {
	defer conn.Close()
	_, errResets := conn.Subscribe(wire.Resets.Subject(l.id), func(m *nats.Msg) { l.to.Reset(l.id, m.Data) })
	_, errLeases := conn.Subscribe(wire.Leases.Subject(l.id), func(m *nats.Msg) { l.to.Lease(l.id, m.Data) })
	if err := errors.Join(errResets, errLeases); err != nil {
		return err
	}
	l.log.Info().Str("address", conn.ConnectedUrlRedacted()).Msg("station: connected")
	l.online.Store(conn)
	defer l.online.Store(nil)
	l.to.Connected()
	for {
		select {
		case beat := <-l.beat:
			_ = conn.Publish(l.beatSubject, beat) // the next one makes up for it
		case <-ended:
			return cmp.Or(conn.LastError(), nats.ErrConnectionClosed)
		case <-l.stop:
			l.signOff(conn)
			return nil
		}
	}
}

// signOff sends the last heartbeat. If that fails the station finds out by the silence.
func (l *line) signOff(conn *nats.Conn) {
	select {
	case beat := <-l.beat:
		_ = conn.Publish(l.beatSubject, beat)
	default:
	}
	if conn.IsConnected() {
		_ = conn.FlushTimeout(signOffTimeout)
	}
}

func (l *line) failed(err error) {
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		l.refusalLog.Warn().Msg(l.token.refusal())
	case errors.Is(err, io.EOF):
		l.failureLog.Warn().Msg("station: it has closed the connection; trying again")
	case err != nil:
		l.failureLog.Warn().Err(err).Msg("station: no connection; trying again")
	}
}

// close does not wait for a dial, which then ends by itself.
func (l *line) close() {
	close(l.stop)
	select {
	case <-l.closed:
	case <-time.After(signOffTimeout):
	}
}
