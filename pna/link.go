package pna

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/agent"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
)

const signOffTimeout = time.Second

// link is the direct channel, wherever the control file says that it is.
type link struct {
	key   ed25519.PrivateKey
	id    box.ID
	token string
	log   zerolog.Logger

	followed *wire.Control
	conn     atomic.Pointer[nats.Conn]
	alone    atomic.Bool // there is no station to report to
}

func (l *link) publish(subject string, message []byte) error {
	if conn := l.conn.Load(); conn != nil {
		return conn.Publish(subject, message)
	}
	if l.alone.Load() {
		return nil
	}
	return nats.ErrDisconnected
}

// follow connects, or moves the connection if the station has moved.
func (l *link) follow(control *wire.Control, to *agent.Agent) {
	if control == nil || l.followed != nil && slices.Equal(control.Addresses, l.followed.Addresses) && bytes.Equal(control.Anchor, l.followed.Anchor) {
		return
	}
	l.close()
	l.alone.Store(len(control.Addresses) == 0 || l.token == "")
	if len(control.Addresses) == 0 {
		l.log.Info().Msg("station: the broadcast names none, so this box reports to nobody")
	} else if l.token == "" {
		l.log.Warn().Msg("station: without an enrolment token this box reports to nobody, and gets no tasks")
	} else if err := l.connect(control, to); err != nil {
		l.log.Warn().Err(err).Msg("station: cannot connect")
		return
	}
	l.followed = control
}

func (l *link) connect(control *wire.Control, to *agent.Agent) error {
	connected := func(conn *nats.Conn) {
		l.log.Info().Str("address", conn.ConnectedUrlRedacted()).Msg("station: connected")
	}
	quiet := l.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	failed := func(_ *nats.Conn, err error) {
		if err != nil {
			quiet.Warn().Err(err).Msg("station: no connection; trying again")
		}
	}
	conn, err := uplink.Connect(uplink.Config{Key: l.key, Token: l.token, Addresses: control.Addresses, Anchor: control.Anchor},
		nats.ConnectHandler(connected), nats.ReconnectHandler(connected), nats.DisconnectErrHandler(failed), nats.ReconnectErrHandler(failed),
		nats.ErrorHandler(func(conn *nats.Conn, _ *nats.Subscription, err error) { failed(conn, err) }))
	if err != nil {
		return err
	}
	_, errResets := conn.Subscribe(wire.Resets.Subject(l.id), func(m *nats.Msg) { to.Reset(l.id, m.Data) })
	_, errLeases := conn.Subscribe(wire.Leases.Subject(l.id), func(m *nats.Msg) { to.Lease(l.id, m.Data) })
	l.conn.Store(conn)
	return errors.Join(errResets, errLeases)
}

func (l *link) close() {
	if conn := l.conn.Swap(nil); conn != nil {
		if conn.IsConnected() {
			_ = conn.FlushTimeout(signOffTimeout) // otherwise the station finds out by the silence
		}
		conn.Close()
	}
}
