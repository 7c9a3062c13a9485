package pna

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
)

const (
	signOffTimeout = time.Second
	// A connection that has ended for good is replaced after this long, or up to twice that.
	reopenAfter = 2 * time.Second
)

// listener takes what the station sends to a box.
type listener interface {
	Reset(id box.ID, message []byte)
	Lease(id box.ID, message []byte)
}

// line keeps a connection to one set of addresses. nats.go holds a connection's lock
// while it dials or writes, for up to a minute, so heartbeats leave on a goroutine of
// their own: their sender also serves the tuner and the owner.
type line struct {
	config      uplink.Config
	id          box.ID
	beatSubject string
	to          listener
	log, quiet  zerolog.Logger

	online       atomic.Pointer[nats.Conn] // nil while it is not
	beat         chan []byte               // the newest that has not left
	stop, closed chan struct{}
}

func openLine(config uplink.Config, to listener, log zerolog.Logger) *line {
	id := box.KeyID(keys.Public(config.Key))
	l := &line{
		config: config, id: id, beatSubject: wire.Beats.Subject(id), to: to,
		log: log, quiet: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
		beat: make(chan []byte, 1), stop: make(chan struct{}), closed: make(chan struct{}),
	}
	go l.keep()
	return l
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

// keep replaces a connection that nats.go has given up, as it does at any error from
// the server that it does not know.
func (l *line) keep() {
	defer close(l.closed)
	for {
		l.failed(l.serve())
		select {
		case <-l.stop:
			return
		case <-time.After(reopenAfter + rand.N(reopenAfter)):
		}
	}
}

// serve returns when its connection, or the line, has ended.
func (l *line) serve() error {
	ended := make(chan struct{})
	conn, err := uplink.Connect(l.config,
		nats.ConnectHandler(l.connected), nats.ReconnectHandler(l.connected),
		nats.DisconnectErrHandler(l.disconnected), nats.ReconnectErrHandler(l.disconnected),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { l.failed(err) }),
		nats.ClosedHandler(func(*nats.Conn) { close(ended) }))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, errResets := conn.Subscribe(wire.Resets.Subject(l.id), func(m *nats.Msg) { l.to.Reset(l.id, m.Data) })
	_, errLeases := conn.Subscribe(wire.Leases.Subject(l.id), func(m *nats.Msg) { l.to.Lease(l.id, m.Data) })
	if err := errors.Join(errResets, errLeases); err != nil {
		return err
	}
	for {
		select {
		case beat := <-l.beat:
			_ = conn.Publish(l.beatSubject, beat) // the next one makes up for it
		case <-ended:
			return conn.LastError()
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

func (l *line) connected(conn *nats.Conn) {
	l.online.Store(conn)
	l.log.Info().Str("address", conn.ConnectedUrlRedacted()).Msg("station: connected")
}

func (l *line) disconnected(_ *nats.Conn, err error) {
	l.online.Store(nil)
	l.failed(err)
}

func (l *line) failed(err error) {
	if errors.Is(err, nats.ErrAuthorization) {
		l.quiet.Warn().Msg("station: it refuses this box; trying again. If that lasts, check the enrolment token and the station's bans")
	} else if err != nil {
		l.quiet.Warn().Err(err).Msg("station: no connection; trying again")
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
