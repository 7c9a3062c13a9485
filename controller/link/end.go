package link

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/internal/wire"
)

// pendingBytes is what may wait at one subscription.
const pendingBytes = 256 << 20

// end is one end of a cell's link. It sends messages of any size, and makes calls.
type end struct {
	conn         *nats.Conn
	cell         Name
	sends, hears Direction
	log          zerolog.Logger
	outbox

	sending sync.Mutex // keeps the parts of a message together

	mu            sync.Mutex
	subscriptions []*nats.Subscription
	lastCall      uint32
	calls         map[uint32]chan []byte
}

func openEnd(conn *nats.Conn, cell Name, sends, hears Direction, log zerolog.Logger) (*end, error) {
	e := &end{
		conn: conn, cell: cell, sends: sends, hears: hears, log: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 30 * time.Second}),
		calls: map[uint32]chan []byte{}, lastCall: rand.Uint32(), // so that no reply to an earlier process fits
	}
	e.outbox.send = func(batch wire.Batch) { e.send(tasks, 0, batch) }
	return e, e.listen(replies, func(call uint32, body []byte) {
		e.mu.Lock()
		defer e.mu.Unlock()
		select {
		case e.calls[call] <- body:
		default:
		}
	})
}

func (e *end) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, subscription := range e.subscriptions {
		_ = subscription.Unsubscribe() // it fails only when the connection is closed already
	}
}

func (e *end) send(topic topic, call uint32, body []byte) {
	subject := e.cell.subject(e.sends, topic)
	e.sending.Lock()
	defer e.sending.Unlock()
	for part := range wire.Parts(call, body) {
		_ = e.conn.Publish(subject, part) // like a loss further on
	}
}

// listen calls take with each whole message of a topic, one at a time.
func (e *end) listen(topic topic, take func(call uint32, body []byte)) error {
	var assembly wire.Assembly
	subscription, err := e.conn.Subscribe(e.cell.subject(e.hears, topic), func(message *nats.Msg) {
		if call, body, whole := assembly.Add(message.Data); whole {
			take(call, body)
		}
	})
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.subscriptions = append(e.subscriptions, subscription)
	return subscription.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, pendingBytes)
}

func sendJSON[T any](e *end, topic topic, call uint32, value T) {
	body, err := json.Marshal(value)
	if err != nil {
		e.log.Error().Err(err).Str("topic", string(topic)).Msg("a message for the link between centre and cell cannot be encoded")
		return
	}
	e.send(topic, call, body)
}

func listenJSON[T any](e *end, topic topic, take func(call uint32, value *T)) error {
	return e.listen(topic, func(call uint32, body []byte) {
		var value T
		if err := json.Unmarshal(body, &value); err != nil {
			e.log.Warn().Err(err).Stringer("cell", e.cell.Shards()).Msg("ignoring a malformed message: run the same version at the centre and in its cells")
			return
		}
		take(call, &value)
	})
}

// serve answers calls, each on a goroutine of its own while fewer than most are under way.
func serve[Q, A any](e *end, topic topic, most int, answer func(*Q) A) error {
	slots := make(chan struct{}, most)
	return listenJSON(e, topic, func(call uint32, question *Q) {
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			sendJSON(e, replies, call, answer(question))
		}()
	})
}

var errNoAnswer = errors.New("no answer")

func call[A, Q any](ctx context.Context, e *end, topic topic, question Q) (answer A, err error) {
	reply := make(chan []byte, 1)
	e.mu.Lock()
	e.lastCall++
	id := e.lastCall
	e.calls[id] = reply
	e.mu.Unlock()
	defer func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.calls, id)
	}()
	sendJSON(e, topic, id, question)
	select {
	case body := <-reply:
		err = json.Unmarshal(body, &answer)
		return answer, err
	case <-ctx.Done():
		return answer, errNoAnswer
	}
}
