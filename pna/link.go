package pna

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/internal/wire"
)

// link is the direct channel, wherever the control file says that it is.
type link struct {
	key   ed25519.PrivateKey
	token string
	log   zerolog.Logger

	followed *wire.Control
	line     atomic.Pointer[line]
	alone    atomic.Bool // there is no station to report to
}

func (l *link) publish(subject string, message []byte) error {
	if line := l.line.Load(); line != nil {
		return line.publish(subject, message)
	}
	if l.alone.Load() {
		return nil
	}
	return nats.ErrDisconnected
}

// follow connects, or moves the connection if the station has moved.
func (l *link) follow(control *wire.Control, to listener) {
	if l.followed != nil && slices.Equal(control.Addresses, l.followed.Addresses) && bytes.Equal(control.Anchor, l.followed.Anchor) {
		return
	}
	l.close()
	l.followed = control
	l.alone.Store(len(control.Addresses) == 0 || l.token == "")
	switch {
	case len(control.Addresses) == 0:
		l.log.Info().Msg("station: the broadcast names none, so this box reports to nobody")
	case l.token == "":
		l.log.Warn().Msg("station: without an enrolment token this box reports to nobody, and gets no tasks")
	default:
		l.line.Store(openLine(uplink.Config{Key: l.key, Token: l.token, Addresses: control.Addresses, Anchor: control.Anchor}, to, l.log))
	}
}

func (l *link) close() {
	if line := l.line.Swap(nil); line != nil {
		line.close()
	}
}
