// Package field reads and writes the big-endian, length-prefixed fields of
// which broadcast tables and DSM-CC messages are made.
package field

import (
	"encoding/binary"
	"iter"
)

// Reader consumes a message. Past its end it yields zeros and turns Short, so
// a parser checks once, when it is done.
type Reader struct {
	rest  []byte
	short bool
}

// NewReader returns a reader whose results alias message.
func NewReader(message []byte) *Reader { return &Reader{rest: message} }

// Short reports whether a field reached past the end.
func (r *Reader) Short() bool { return r.short }

// Len returns the number of bytes left.
func (r *Reader) Len() int { return len(r.rest) }

// Rest consumes all that is left.
func (r *Reader) Rest() []byte { return r.Bytes(uint32(len(r.rest))) }

// Bytes consumes n bytes.
func (r *Reader) Bytes(n uint32) []byte {
	if uint64(n) > uint64(len(r.rest)) {
		r.Fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Limit drops all but the next n bytes.
func (r *Reader) Limit(n uint32) { r.rest = r.Bytes(n) }

// Fail ends the reading as if a field had reached past the end.
func (r *Reader) Fail() { r.rest, r.short = nil, true }

func (r *Reader) number(size uint32) (value uint64) {
	for _, b := range r.Bytes(size) {
		value = value<<8 | uint64(b)
	}
	return value
}

// U8 consumes one byte.
func (r *Reader) U8() uint8 { return uint8(r.number(1)) }

// U16 consumes a 16-bit number.
func (r *Reader) U16() uint16 { return uint16(r.number(2)) }

// U32 consumes a 32-bit number.
func (r *Reader) U32() uint32 { return uint32(r.number(4)) }

// U64 consumes a 64-bit number.
func (r *Reader) U64() uint64 { return r.number(8) }

// Bytes8 consumes an 8-bit length and that many bytes.
func (r *Reader) Bytes8() []byte { return r.Bytes(uint32(r.U8())) }

// Bytes16 consumes a 16-bit length and that many bytes.
func (r *Reader) Bytes16() []byte { return r.Bytes(uint32(r.U16())) }

// Bytes32 consumes a 32-bit length and that many bytes.
func (r *Reader) Bytes32() []byte { return r.Bytes(r.U32()) }

// Descriptors yields the tag and body of each whole descriptor in list.
func Descriptors(list []byte) iter.Seq2[uint8, []byte] {
	return func(yield func(uint8, []byte) bool) {
		for r := NewReader(list); r.Len() > 0; {
			tag, body := r.U8(), r.Bytes8()
			if r.Short() || !yield(tag, body) {
				return
			}
		}
	}
}

// Writer appends fields to a message.
type Writer []byte

// U8 appends bytes.
func (w Writer) U8(values ...uint8) Writer { return append(w, values...) }

// U16 appends a 16-bit number.
func (w Writer) U16(value uint16) Writer { return binary.BigEndian.AppendUint16(w, value) }

// U32 appends a 32-bit number.
func (w Writer) U32(value uint32) Writer { return binary.BigEndian.AppendUint32(w, value) }

// U64 appends a 64-bit number.
func (w Writer) U64(value uint64) Writer { return binary.BigEndian.AppendUint64(w, value) }

// Bytes8 appends data after its 8-bit length.
func (w Writer) Bytes8(data []byte) Writer { return w.U8(uint8(len(data))).U8(data...) }

// Bytes16 appends data after its 16-bit length.
func (w Writer) Bytes16(data []byte) Writer { return w.U16(uint16(len(data))).U8(data...) }

// Bytes32 appends data after its 32-bit length.
func (w Writer) Bytes32(data []byte) Writer { return w.U32(uint32(len(data))).U8(data...) }
