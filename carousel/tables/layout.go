package tables

import (
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel/internal/dvbtext"
)

// A layout is the list of steps that reads a table or a descriptor, field by field, as its standard draws it.
// Reading past the end sets decoder.short and ends the layout, so what was read before a fault is still shown.
type layout []step

type step func(*decoder)

// decoder reads bits into a record.
type decoder struct {
	data   []byte
	bit    int // the next to read
	short  bool
	record Record
	// numbers holds the latest value of each numeric field, for the steps that depend on one.
	numbers map[string]uint64
	isdb    bool
}

func (l layout) read(d *decoder) {
	for _, s := range l {
		if !d.short {
			s(d)
		}
	}
}

// child returns a decoder of a part, with a record of its own.
func (d *decoder) child(data []byte) *decoder {
	return &decoder{data: data, numbers: d.numbers, isdb: d.isdb}
}

func (d *decoder) left() int { return len(d.data) - (d.bit+7)/8 }

func (d *decoder) bits(n int) (value uint64) {
	if d.bit+n > 8*len(d.data) {
		d.short = true
		return 0
	}
	for range n {
		value = value<<1 | uint64(d.data[d.bit/8]>>(7-d.bit%8)&1)
		d.bit++
	}
	return value
}

// bytes returns n bytes, or as many as there are.
func (d *decoder) bytes(n int) []byte {
	if n > d.left() {
		n, d.short = d.left(), true
	}
	start := len(d.data) - d.left()
	d.bit = 8 * (start + n)
	return d.data[start : start+n]
}

func (d *decoder) add(name string, v Value) {
	if !d.short {
		d.record = append(d.record, Field{name, v})
	}
}

// numeric reads so many bits, and shows them with a function.
func numeric(name string, bits int, show func(uint64) Value) step {
	return func(d *decoder) {
		d.numbers[name] = d.bits(bits)
		d.add(name, show(d.numbers[name]))
	}
}

func number(name string, bits int) step { return numeric(name, bits, decimal) }

func id(name string, bits int) step {
	return numeric(name, bits, func(n uint64) Value { return identifier(n, bits) })
}

func flag(name string) step { return numeric(name, 1, func(n uint64) Value { return boolean(n == 1) }) }

// named is a number whose text form also has its meaning, if that is known.
func named(name string, bits int, meaning func(uint64) string) step {
	return numeric(name, bits, func(n uint64) Value {
		v := decimal(n)
		if text := meaning(n); text != "" {
			v.shown = fmt.Sprintf("0x%0*X (%s)", (bits+3)/4, n, text)
		}
		return v
	})
}

func oneOf(name string, bits int, meanings map[uint64]string) step {
	return named(name, bits, func(n uint64) string { return meanings[n] })
}

// scaled is a number in units of the given size.
func scaled(name string, bits int, unit uint64) step {
	return numeric(name, bits, func(n uint64) Value { return decimal(n * unit) })
}

func reserved(bits int) step { return func(d *decoder) { d.bits(bits) } }

// fromBCD reports false for a digit above 9, as in the all-ones of an undefined time.
func fromBCD(n uint64) (value uint64, ok bool) {
	for place := uint64(1); n > 0; n, place = n>>4, place*10 {
		if n&0xF > 9 {
			return 0, false
		}
		value += n & 0xF * place
	}
	return value, true
}

func bcd(name string, bits int, unit uint64) step {
	return numeric(name, bits, func(n uint64) Value {
		if value, ok := fromBCD(n); ok {
			return decimal(value * unit)
		}
		return undefined
	})
}

// seconds reads hours and minutes in BCD and, with 24 bits, seconds.
func seconds(name string, bits int) step {
	return numeric(name, bits, func(n uint64) Value {
		if total, ok := secondsOf(n << (24 - bits)); ok {
			return decimal(total)
		}
		return undefined
	})
}

func secondsOf(hms uint64) (uint64, bool) {
	digits, ok := fromBCD(hms)
	return digits/10000*3600 + digits/100%100*60 + digits%100, ok
}

// dateTime reads a modified Julian date:16 and a time in BCD:24. ISDB-Tb's is local, and has no zone.
func dateTime(name string) step {
	return func(d *decoder) {
		day, hms := d.bits(16), d.bits(24)
		total, ok := secondsOf(hms)
		t := time.Date(1858, time.November, 17+int(day), 0, 0, int(total), 0, time.UTC)
		switch {
		case !ok:
			d.add(name, undefined)
		case d.isdb:
			d.add(name, word(t.Format("2006-01-02T15:04:05")))
		default:
			d.add(name, word(t.Format(time.RFC3339)))
		}
	}
}

// code reads so many characters, such as a language's three.
func code(name string, size int) step {
	return func(d *decoder) { d.add(name, quoted(string(d.bytes(size)))) }
}

// text reads all that is left as a DVB string.
func text(name string) step {
	return func(d *decoder) { d.add(name, quoted(dvbtext.Decode(d.bytes(d.left()), d.isdb))) }
}

// utf8 reads all that is left as a path or a URL.
func utf8(name string) step {
	return func(d *decoder) { d.add(name, quoted(string(d.bytes(d.left())))) }
}

// raw shows all that is left in hexadecimal, if there is any.
func raw(name string) step {
	return func(d *decoder) {
		if d.left() > 0 {
			d.add(name, word(hex.EncodeToString(d.bytes(d.left()))))
		}
	}
}

// rawOrText is raw, with a further field if the bytes are printable ASCII.
func rawOrText(name, textName string) step {
	return func(d *decoder) {
		rest := d.data[len(d.data)-d.left():]
		raw(name)(d)
		if len(rest) > 0 && !slices.ContainsFunc(rest, func(b byte) bool { return b < ' ' || b > '~' }) {
			d.add(textName, quoted(string(rest)))
		}
	}
}

// sized reads a length of so many bits, and confines the steps to that many bytes.
func sized(bits int, steps ...step) step {
	return func(d *decoder) {
		length := int(d.bits(bits))
		if d.short {
			return
		}
		part := d.child(d.bytes(length))
		layout(steps).read(part)
		d.record, d.short = append(d.record, part.record...), d.short || part.short
	}
}

// loop reads records to the end.
func loop(name string, steps ...step) step {
	return func(d *decoder) { d.repeat(name, -1, steps) }
}

// counted reads a count of so many bits, and that many records.
func counted(name string, bits int, steps ...step) step {
	return func(d *decoder) { d.repeat(name, int(d.bits(bits)), steps) }
}

// repeat reads count records or, if that is negative, all. A record of one unnamed field stands as that value.
func (d *decoder) repeat(name string, count int, steps layout) {
	outer, list := d.record, Value{isList: true}
	for ; !d.short && (count > 0 || count < 0 && d.left() > 0); count-- {
		d.record = nil
		steps.read(d)
		if len(d.record) == 1 && d.record[0].Name == "" {
			list.list = append(list.list, d.record[0].Value)
		} else if len(d.record) > 0 {
			list.list = append(list.list, Value{isItem: true, record: d.record})
		}
	}
	outer = append(outer, Field{name, list})
	d.record = outer
}

// when takes the steps if an earlier field has the given value.
func when(name string, value uint64, steps ...step) step {
	return func(d *decoder) {
		if d.numbers[name] == value {
			layout(steps).read(d)
		}
	}
}

// optional takes the steps if any bytes are left.
func optional(steps ...step) step {
	return func(d *decoder) {
		if d.left() > 0 {
			layout(steps).read(d)
		}
	}
}
