package biop

import (
	"errors"
	"fmt"

	"github.com/oddci/oddci/internal/field"
)

const magic = "BIOP\x01\x00\x00\x00" // version 1.0, big-endian, message type 0

// Twice the largest directory. It bounds the memory that a small compressed module can cost.
const maxItems = 1 << 17

// Object is one BIOP message.
type Object struct {
	Key      string
	Kind     Kind
	Content  []byte    // of a file that was parsed
	Bindings []Binding // of a directory
	Events   []Event   // of a stream event object
	EventTag uint16    // the stream that carries those events
}

// Binding is a name in a directory.
type Binding struct {
	Name   string
	Target Reference
	Size   uint64 // of a file, or 0 where the directory does not tell
}

// Event is a named stream event.
type Event struct {
	Name string
	ID   uint16
}

// AppendHead appends the message up to a file's content, of which it needs only
// the size. Large files therefore need no copy.
func (o Object) AppendHead(w field.Writer, contentSize int) field.Writer {
	var info, body field.Writer
	switch o.Kind {
	case File:
		info = info.U64(uint64(contentSize))
		body = body.U32(uint32(contentSize))
	case Gateway, Directory:
		body = body.U16(uint16(len(o.Bindings)))
		for _, binding := range o.Bindings {
			body = binding.append(body)
		}
	case StreamEvent:
		// No description or duration; neither audio nor video, but data.
		info = info.Bytes8(nil).U64(0).U8(0, 0, 1).U16(uint16(len(o.Events)))
		body = appendTaps(body, Tap{Use: UseEvents, Tag: o.EventTag}).U8(uint8(len(o.Events)))
		for _, event := range o.Events {
			info, body = info.Bytes8(nulTerminated(event.Name)), body.U16(event.ID)
		}
	}
	head := field.Writer{}.Bytes8([]byte(o.Key)).Bytes32(nulTerminated(o.Kind)).Bytes16(info).
		U8(0).U32(uint32(len(body) + contentSize))
	return append(w, magic...).U32(uint32(len(head) + len(body) + contentSize)).U8(head...).U8(body...)
}

func (b Binding) append(w field.Writer) field.Writer {
	const object, context = 1, 2
	w = w.U8(1).Bytes8(nulTerminated(b.Name)).Bytes8(nulTerminated(b.Target.Kind))
	switch b.Target.Kind {
	case Directory:
		return b.Target.Append(w.U8(context)).U16(0)
	case File:
		return b.Target.Append(w.U8(object)).U16(8).U64(b.Size)
	default:
		return b.Target.Append(w.U8(object)).U16(0)
	}
}

// ParseModule returns a module's objects, whose contents alias it. With an error it
// returns the objects before the fault. name<N> is a length of N bits and that many bytes.
//
//	{"BIOP" version:16 byte_order:8 type:8 message<32>}
func ParseModule(module []byte) (objects []Object, err error) {
	count := 0
	for r := field.NewReader(module); r.Len() > 0; {
		offset := len(module) - r.Len()
		if string(r.Bytes(uint32(len(magic)))) != magic {
			return objects, fmt.Errorf("no BIOP message at byte %d", offset)
		}
		object, err := parseObject(field.NewReader(r.Bytes32()))
		if err != nil {
			return objects, fmt.Errorf("BIOP message at byte %d: %w", offset, err)
		}
		count += 1 + len(object.Bindings)
		if count > maxItems {
			return objects, fmt.Errorf("more than %d objects and names in one module", maxItems)
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// parseObject reads a message:
//
//	key<8> kind<32> info<16> count:8 {context_id:32 context<16>} body<32>
//
// The body of a file is content<32>, and that of a directory count:16 {binding}.
func parseObject(r *field.Reader) (Object, error) {
	o := Object{Key: string(r.Bytes8()), Kind: parseKind(r.Bytes32())}
	info := field.NewReader(r.Bytes16())
	for range r.U8() { // service contexts
		r.U32()
		r.Bytes16()
	}
	body := field.NewReader(r.Bytes32())
	switch o.Kind {
	case File:
		o.Content = body.Bytes32()
	case Gateway, Directory:
		for n := body.U16(); n > 0 && !body.Short(); n-- {
			o.Bindings = append(o.Bindings, readBinding(body))
		}
	case StreamEvent:
		o.readEvents(info, body)
	}
	if r.Short() || body.Short() {
		return Object{}, errors.New("a length reaches past the end")
	}
	return o, nil
}

// readBinding reads a directory entry. The info of a file starts with size:64.
//
//	count:8 {name<8> kind<8>} binding_type:8 IOR info<16>
func readBinding(r *field.Reader) (b Binding) {
	var kind []byte
	for i := range r.U8() {
		if i > 0 {
			b.Name += "/"
		}
		b.Name += parseName(r.Bytes8())
		kind = r.Bytes8()
	}
	r.U8() // binding type
	b.Target = readReference(r)
	if b.Target.Kind == "" {
		b.Target.Kind = parseKind(kind)
	}
	if info := field.NewReader(r.Bytes16()); b.Target.Kind == File {
		b.Size = info.U64()
	}
	return b
}

// readEvents reads a StreamEvent object:
//
//	info: description<8> duration:64 audio:8 video:8 data:8 count:16 {name<8>}
//	body: taps count:8 {event_id:16}
func (o *Object) readEvents(info, body *field.Reader) {
	info.Bytes8()  // description
	info.Bytes(11) // duration, audio, video, data
	for _, tap := range readTaps(body) {
		if tap.Use == UseEvents || tap.Use == UseStatusAndEvents {
			o.EventTag = tap.Tag
		}
	}
	for range min(info.U16(), uint16(body.U8())) {
		o.Events = append(o.Events, Event{Name: parseName(info.Bytes8()), ID: body.U16()})
	}
}
