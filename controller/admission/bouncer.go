package admission

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/natsserver"
)

const (
	findSubject = "$SYS.REQ.SERVER.PING.CONNZ"
	kickSubject = "$SYS.REQ.SERVER.%s.KICK"
	maxExpelled = 1024
)

// bouncer ends a box's connections, on whichever servers they are. Nothing here is
// acknowledged: a box that is still heard afterwards is expelled again.
type bouncer struct {
	system *nats.Conn
	found  *nats.Subscription
	queue  chan box.ID
}

func newBouncer(system *nats.Conn) (b *bouncer, err error) {
	b = &bouncer{system: system, queue: make(chan box.ID, maxExpelled)}
	b.found, err = system.Subscribe(system.NewInbox(), b.kick)
	return b, err
}

// expel does not wait.
func (b *bouncer) expel(id box.ID) {
	select {
	case b.queue <- id:
	default:
	}
}

func (b *bouncer) run(ctx context.Context, forget func(box.ID)) {
	defer func() { _ = b.found.Unsubscribe() }()
	for {
		select {
		case <-ctx.Done():
			return
		case id := <-b.queue:
			_ = b.system.PublishRequest(findSubject, b.found.Subject, fmt.Appendf(nil, `{"auth":true,"acc":%q,"user":%q}`, natsserver.Boxes, id))
			forget(id)
		}
	}
}

// kick takes one server's list of a box's connections.
func (b *bouncer) kick(message *nats.Msg) {
	var list struct {
		Server struct{ ID string }
		Data   struct{ Connections []struct{ CID uint64 } }
	}
	if json.Unmarshal(message.Data, &list) != nil {
		return
	}
	for _, connection := range list.Data.Connections {
		// Servers act only on what they can answer; the answers list no connections.
		_ = b.system.PublishRequest(fmt.Sprintf(kickSubject, list.Server.ID), b.found.Subject, fmt.Appendf(nil, `{"cid":%d}`, connection.CID))
	}
}
