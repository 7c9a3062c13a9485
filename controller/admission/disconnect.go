package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/natsserver"
)

const (
	findSubject = "$SYS.REQ.SERVER.PING.CONNZ"
	leafSubject = "$SYS.REQ.SERVER.PING.LEAFZ"
	kickSubject = "$SYS.REQ.SERVER.%s.KICK"
	maxQueued   = 1024
)

// disconnector ends a box's connections, on whichever servers they are. Nothing here is
// acknowledged: a box that is still heard afterwards is disconnected again.
type disconnector struct {
	system *nats.Conn
	found  *nats.Subscription
	queue  chan box.ID
}

func newDisconnector(system *nats.Conn) (d *disconnector, err error) {
	d = &disconnector{system: system, queue: make(chan box.ID, maxQueued)}
	d.found, err = system.Subscribe(system.NewInbox(), d.kick)
	return d, err
}

// disconnect does not wait.
func (d *disconnector) disconnect(id box.ID) {
	select {
	case d.queue <- id:
	default:
	}
}

func (d *disconnector) run(ctx context.Context, forget func(box.ID)) {
	defer func() { _ = d.found.Unsubscribe() }()
	for {
		select {
		case <-ctx.Done():
			return
		case id := <-d.queue:
			_ = d.system.PublishRequest(findSubject, d.found.Subject, fmt.Appendf(nil, `{"auth":true,"acc":%q,"user":%q}`, natsserver.Boxes, id))
			forget(id)
		}
	}
}

// kick takes one server's list of a box's connections, or of its leaf connections.
func (d *disconnector) kick(message *nats.Msg) {
	var list struct {
		Server struct{ ID string }
		Data   struct{ Connections, Leafs []struct{ CID, ID uint64 } }
	}
	if json.Unmarshal(message.Data, &list) != nil {
		return
	}
	for _, connection := range append(list.Data.Connections, list.Data.Leafs...) {
		// Servers act only on what they can answer; the answers list no connections.
		_ = d.system.PublishRequest(fmt.Sprintf(kickSubject, list.Server.ID), d.found.Subject, fmt.Appendf(nil, `{"cid":%d}`, cmp.Or(connection.CID, connection.ID)))
	}
}
