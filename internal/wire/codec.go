package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrMalformed marks bytes that are not the message they claim to be.
var ErrMalformed = errors.New("malformed message")

// appendBytes writes a length, as an unsigned varint, and then the field.
func appendBytes[T ~string | ~[]byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

func appendFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f))
}

// decoder reads big-endian fields. After the first overrun every read gives
// zeros, so callers check err once, at the end.
type decoder struct {
	rest []byte
	bad  bool
}

var zeros [32]byte

// fixed returns the next n bytes, for n up to 32.
func (d *decoder) fixed(n int) []byte {
	if n > len(d.rest) {
		d.fail()
		return zeros[:n]
	}
	field := d.rest[:n]
	d.rest = d.rest[n:]
	return field
}

func (d *decoder) uint8() uint8   { return d.fixed(1)[0] }
func (d *decoder) uint32() uint32 { return binary.BigEndian.Uint32(d.fixed(4)) }
func (d *decoder) uint64() uint64 { return binary.BigEndian.Uint64(d.fixed(8)) }

func (d *decoder) float() float64 {
	f := math.Float64frombits(d.uint64())
	if math.IsNaN(f) || math.IsInf(f, 0) {
		d.fail()
		return 0
	}
	return f
}

func (d *decoder) uvarint() uint64 {
	value, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[n:]
	return value
}

// bytes reads what appendBytes wrote. The result aliases the message.
func (d *decoder) bytes() []byte {
	n := d.uvarint()
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	field := d.rest[:n:n]
	d.rest = d.rest[n:]
	return field
}

func (d *decoder) fail() { d.rest, d.bad = nil, true }

// err ignores unread bytes: later versions add fields at the end.
func (d *decoder) err() error {
	if d.bad {
		return ErrMalformed
	}
	return nil
}
