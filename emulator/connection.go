package emulator

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/internal/uplink"
)

const (
	queueLength = 1024
	// A cell that takes nothing for this long counts as offline, until it takes something.
	stallAfter = 250 * time.Millisecond
)

// connection is one tuner's to one cell. nats.go holds a connection's lock while it writes or
// dials. So messages for another process leave on a goroutine of their own, as a real box's
// do: a cell that has frozen must not keep the boxes of other cells from hearing the broadcast.
type connection struct {
	*nats.Conn
	queue            chan outgoing // nil within the process
	offline, stalled atomic.Bool
}

type outgoing struct {
	subject string
	data    []byte
}

func (l *links) open(cell *cellLink, reconnected func()) (c *connection, err error) {
	c = &connection{}
	closed := make(chan struct{})
	options := []nats.Option{
		nats.Name("oddci emulator"), nats.ReconnectBufSize(-1),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { c.offline.Store(true) }),
		nats.ReconnectHandler(func(*nats.Conn) {
			c.offline.Store(false)
			reconnected()
		}),
		nats.ClosedHandler(func(*nats.Conn) { close(closed) }),
	}
	if cell.own {
		c.Conn, err = l.audience.config.Connect(options...)
		return c, err
	}
	if c.Conn, err = uplink.Connect(cell.Config, append(options, uplink.Persist)...); err == nil {
		c.queue = make(chan outgoing, queueLength)
		go c.send(closed)
	}
	return c, err
}

func (c *connection) publish(subject string, data []byte) error {
	if c.queue == nil {
		return c.Publish(subject, data)
	}
	if c.offline.Load() || c.stalled.Load() && len(c.queue) > 0 {
		return nats.ErrDisconnected
	}
	message := outgoing{subject, bytes.Clone(data)}
	select {
	case c.queue <- message:
		return nil
	default:
	}
	select {
	case c.queue <- message:
		return nil
	case <-time.After(stallAfter):
		c.stalled.Store(true)
		return nats.ErrDisconnected
	}
}

func (c *connection) send(closed <-chan struct{}) {
	for {
		select {
		case <-closed:
			return
		case message := <-c.queue:
			_ = c.Publish(message.subject, message.data) // like a loss on the way
			c.stalled.Store(false)
		}
	}
}
