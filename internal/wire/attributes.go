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
	dst = appendFlag(appendBytes(dst, a.Arch), a.Native)
	return appendNumbers(binary.AppendUvarint(dst, uint64(a.Hours)), a.Numbers)
}

// ParseAttributes decodes attributes.
//
//	<arch> native:flag hours* n×{<name> value:float64}
func ParseAttributes(encoded []byte) (*box.Attributes, error) {
	const maxSize = 2048
	d := decoder{rest: encoded}
	a := &box.Attributes{Arch: d.name(), Native: d.flag(), Hours: box.Hours(d.uvarint()), Numbers: d.numbers()}
	if len(encoded) > maxSize {
		d.fail()
	}
	return a, d.err()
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
