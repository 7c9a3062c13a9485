// Package ops holds the blocking operations that the scheduler asks for. The scheduler
// only fills in an operation's fields. A driver runs it outside the scheduler's lock,
// and then tells the scheduler, which reads the result from the same value.
package ops

import (
	"context"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Env is what operations work on.
type Env struct {
	Store *store.Store
	Pool  box.Pool
	// Post queues a call into the scheduler. It keeps the order, and never blocks.
	Post func(func())

	payload, encoded []byte // reused by Transfer
}

// Op is one blocking operation.
type Op interface {
	Do(context.Context, *Env) error
}

// Batch is all that the scheduler has asked for since the last batch. A driver first
// completes Messages and Files, with [Env.Transfer], and then starts the rest. Functions
// such as Done are calls into the scheduler, so the driver makes them one at a time.
type Batch struct {
	Messages   []Message
	Files      []Request    // short operations on temporary files, in order
	Commits    []Commit     // to the journal, in order
	Background []Background // long operations, in any order
	Pool       []Request    // calls to the pool, in any order
}

// Request is an operation, and whom to tell of its end.
type Request struct {
	Op   Op
	Done func(error) // may be nil among Files
}

// Commit is a write to the journal. A driver that cannot make it has to stop.
type Commit struct {
	store.Write
	Durable func() // may be nil
}

// Background is a long operation of a job.
type Background struct {
	Request
	Job     uuid.UUID
	Context context.Context // ends when the result is no longer wanted; Done is still due
}

// Message is to be sent to a box.
type Message struct {
	To      box.ID
	Body    wire.TaskMessage
	Payload Payload
}

// Payload is the part of a task's input that belongs in a [wire.Lease] or a [wire.Piece].
// It is read only as the message is sent, so a queue of messages takes little memory.
type Payload struct {
	Input          *records.Input // nil if the message is complete
	Spool          *records.Spool // a checkpoint, in place of Input
	Span           records.Span
	Offset, Length int64
	Failed         func(error) // is called if it cannot be read
}

// Transfer sends the batch's messages and does its file operations. It returns the calls
// that tell the scheduler. Only one goroutine may call it, and send must not keep the bytes.
func (e *Env) Transfer(ctx context.Context, batch *Batch, send func(box.ID, []byte)) (calls []func()) {
	for i := range batch.Messages {
		m := &batch.Messages[i]
		encoded, err := e.encode(m)
		if err != nil {
			calls = append(calls, func() { m.Payload.Failed(err) })
			continue
		}
		send(m.To, encoded)
	}
	for _, request := range batch.Files {
		err := request.Op.Do(ctx, e)
		if request.Done != nil {
			calls = append(calls, func() { request.Done(err) })
		}
	}
	return calls
}

func (e *Env) encode(m *Message) (_ []byte, err error) {
	var payload []byte
	if p := &m.Payload; p.Input != nil {
		e.payload, err = p.Input.Append(e.payload[:0], p.Span, p.Offset, p.Length)
		payload = e.payload
	} else if p.Spool != nil {
		payload = make([]byte, p.Length)
		_, err = p.Spool.ReadAt(payload, p.Offset)
	}
	switch body := m.Body.(type) {
	case wire.Lease:
		body.Input = payload
		e.encoded = body.Append(e.encoded[:0])
	case wire.Piece:
		body.Data = payload
		e.encoded = body.Append(e.encoded[:0])
	default:
		e.encoded = body.Append(e.encoded[:0])
	}
	return e.encoded, err
}

// Commit stores the writes, in order. The driver then calls each Durable.
func (e *Env) Commit(ctx context.Context, commits []Commit) error {
	writes := make([]store.Write, len(commits))
	for i := range commits {
		writes[i] = commits[i].Write
	}
	return e.Store.Commit(ctx, writes)
}
