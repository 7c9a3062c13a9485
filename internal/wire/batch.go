package wire

import (
	"encoding/binary"
	"iter"

	"github.com/oddci/oddci/box"
)

// Batch is task messages to or from many boxes, on the link between the centre and a cell.
//
//	{box:128 <message>}…
type Batch []byte

// Add appends a message.
func (b Batch) Add(id box.ID, message []byte) Batch { return appendBytes(append(b, id[:]...), message) }

// Messages yields each message, up to any that is cut short. They alias the batch.
func (b Batch) Messages(yield func(box.ID, []byte) bool) {
	for d := (decoder{rest: b}); len(d.rest) > 0; {
		id := box.ID(d.fixed(len(box.ID{})))
		if message := d.bytes(); d.bad || !yield(id, message) {
			return
		}
	}
}

const (
	maxPart  = 768 << 10 // under NATS's 1 MiB
	maxParts = 64
)

// Parts yields the NATS messages that carry one message of a link. Each is valid until the next.
//
//	call:32 part:8 parts:8 bytes
func Parts(call uint32, body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		parts := max((len(body)+maxPart-1)/maxPart, 1)
		buffer := binary.BigEndian.AppendUint32(make([]byte, 0, 6+min(len(body), maxPart)), call)
		for i := 0; i < parts && parts <= maxParts; i++ {
			if !yield(append(append(buffer, uint8(i), uint8(parts)), body[i*maxPart:min((i+1)*maxPart, len(body))]...)) {
				return
			}
		}
	}
}

// Assembly joins what [Parts] has cut. A message that lacks a part is dropped.
type Assembly struct {
	call        uint32
	next, parts uint8
	body        []byte
}

// Add takes the next part, and returns the message that it completes, if it does.
func (a *Assembly) Add(message []byte) (call uint32, body []byte, whole bool) {
	d := decoder{rest: message}
	call, part, parts := d.uint32(), d.uint8(), d.uint8()
	if part == 0 {
		*a = Assembly{call: call, parts: parts}
	}
	if d.bad || call != a.call || part != a.next || parts != a.parts || part >= parts || parts > maxParts {
		*a = Assembly{}
		return 0, nil, false
	}
	if parts == 1 {
		return call, d.rest, true
	}
	a.body, a.next = append(a.body, d.rest...), part+1
	if a.next < parts {
		return 0, nil, false
	}
	body, *a = a.body, Assembly{}
	return call, body, true
}
