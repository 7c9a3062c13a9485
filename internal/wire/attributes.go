package wire

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/oddci/oddci/box"
)

// Limits on the attributes of one box, which bound what it costs the census.
const (
	MaxNumbers = 32
	MaxName    = 32
)

// AppendAttributes encodes attributes. Equal attributes give equal bytes.
func AppendAttributes(dst []byte, a *box.Attributes) []byte {
	dst = appendFlagPair(appendBytes(dst, a.Arch), a.Native, a.OwnRoot)
	return appendNumbers(binary.AppendUvarint(dst, uint64(a.Hours)), a.Numbers)
}

// ParseAttributes decodes attributes.
//
//	<arch> reserved:6 own_root:1 native:1 hours* n×{<name> value:float64}
func ParseAttributes(encoded []byte) (*box.Attributes, error) {
	const maxSize = 2048
	d := decoder{rest: encoded}
	a := &box.Attributes{Arch: d.name()}
	a.Native, a.OwnRoot = d.flagPair()
	a.Hours, a.Numbers = box.Hours(d.uvarint()), d.numbers()
	if len(encoded) > maxSize {
		d.fail()
	}
	return a, d.err()
}

// appendFlagPair writes a flag, with a second one in the next bit of its byte.
func appendFlagPair(dst []byte, first, second bool) []byte {
	dst = appendFlag(dst, first)
	if second {
		dst[len(dst)-1] |= 2
	}
	return dst
}

func (d *decoder) flagPair() (first, second bool) {
	bits := d.uint8()
	return bits&1 != 0, bits&2 != 0
}

func appendNumbers(dst []byte, numbers map[string]float64) []byte {
	dst = append(dst, uint8(len(numbers)))
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		dst = appendFloat(appendBytes(dst, name), numbers[name])
	}
	return dst
}

func (d *decoder) numbers() map[string]float64 {
	count := d.uint8()
	if count > MaxNumbers {
		d.fail()
		return nil
	}
	numbers := make(map[string]float64, count)
	for range count {
		name := d.name()
		numbers[name] = d.float()
	}
	return numbers
}

// name reads a word of visible ASCII, which is safe to show on any terminal.
func (d *decoder) name() string {
	word := d.bytes()
	if len(word) > MaxName || slices.ContainsFunc(word, func(c byte) bool { return c <= ' ' || c > '~' }) {
		d.fail()
		return ""
	}
	return string(word)
}
