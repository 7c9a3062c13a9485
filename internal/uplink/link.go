package uplink

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
)

// Listener takes what the station sends to a box.
type Listener interface {
	Connected()
	Reset(id box.ID, message []byte)
	Lease(id box.ID, message []byte)
}

// Link is a real box's direct channel, wherever the control file says that it is. It
// first connects when the first heartbeat is due, so slow start paces a crowd's
// connections too. Publish is safe for concurrent use.
type Link struct {
	key   ed25519.PrivateKey
	token Token
	log   zerolog.Logger

	followed  *wire.Control
	addresses []string // of the box's cell
	connector atomic.Pointer[connector]
	alone     atomic.Bool  // there is no station to report to
	rejoin    atomic.Int64 // a time.Duration

	wanted chan struct{} // closed once there has been something to send
	want   sync.Once
}

// NewLink returns a link that has no address yet. Without a token it never connects.
func NewLink(key ed25519.PrivateKey, token Token, log zerolog.Logger) *Link {
	return &Link{key: key, token: token, log: log, wanted: make(chan struct{})}
}

// Publish fails, and queues nothing, while the box is offline.
func (l *Link) Publish(subject string, message []byte) error {
	l.want.Do(func() { close(l.wanted) })
	if c := l.connector.Load(); c != nil {
		return c.publish(subject, message)
	}
	if l.alone.Load() {
		return nil
	}
	return nats.ErrDisconnected
}

// Follow takes each new control file, and moves the connection if the box's cell has moved.
func (l *Link) Follow(control *wire.Control, to Listener) {
	last := l.followed
	l.followed = control
	l.rejoin.Store(int64(max(control.Pace.Rejoin, control.Pace.Window)))
	cell, closed := control.CellOf(box.KeyID(keys.Public(l.key)).Shard())
	if last != nil && slices.Equal(cell.Addresses, l.addresses) && bytes.Equal(control.Anchor, last.Anchor) {
		return
	}
	l.Close()
	l.addresses = cell.Addresses
	l.alone.Store(len(cell.Addresses) == 0 || l.token.Value == "")
	switch {
	case closed:
		l.log.Warn().Msg("station: no cell serves this box just now, so it waits")
	case len(cell.Addresses) == 0:
		l.log.Info().Msg("station: the broadcast names none, so this box reports to nobody")
	case l.token.Value == "":
		l.log.Warn().Msg("station: without an enrolment token this box reports to nobody, and gets no tasks")
	default:
		c := newConnector(Config{Key: l.key, Addresses: cell.Addresses, Anchor: control.Anchor}, l.token, to, l.log)
		l.connector.Store(c)
		var lost backoff
		if last != nil { // the whole cell moves at once
			lost.rejoin = last.Pace.Rejoin
		}
		go c.keep(l.wanted, lost, func() time.Duration { return time.Duration(l.rejoin.Load()) })
	}
}

// Close sends the last heartbeat, and disconnects.
func (l *Link) Close() {
	if c := l.connector.Swap(nil); c != nil {
		c.close()
	}
}
