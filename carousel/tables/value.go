package tables

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Record is a table, a descriptor or an entry of a loop. Its fields are in the order of the wire.
type Record []Field

// Field is a named value.
type Field struct {
	Name string
	Value
}

// Value is a number, a flag, text, or a list of values or records.
type Value struct {
	json  string // of a value that is no list or record
	shown string // in the text form

	list           []Value
	isList, isItem bool
	record         Record
}

func decimal(n uint64) Value {
	return Value{json: strconv.FormatUint(n, 10), shown: strconv.FormatUint(n, 10)}
}

// identifier is a number that people also read in hexadecimal.
func identifier(n uint64, bits int) Value {
	return Value{json: strconv.FormatUint(n, 10), shown: fmt.Sprintf("0x%0*X (%d)", (bits+3)/4, n, n)}
}

func boolean(set bool) Value {
	return Value{json: strconv.FormatBool(set), shown: strconv.FormatBool(set)}
}

// word is text of our own making, such as a name or a time.
func word(text string) Value { return Value{json: strconv.Quote(text), shown: text} }

// quoted is text from the stream. Its text form escapes whatever a terminal would obey.
func quoted(text string) Value {
	encoded, _ := json.Marshal(text) // a string always encodes
	return Value{json: string(encoded), shown: strconv.QuoteToGraphic(text)}
}

var undefined = Value{json: "null", shown: "undefined"}

func (r Record) appendJSON(b []byte) []byte {
	b = append(b, '{')
	for i, f := range r {
		if i > 0 {
			b = append(b, ',')
		}
		b = f.appendJSON(append(strconv.AppendQuote(b, f.Name), ':'))
	}
	return append(b, '}')
}

func (v Value) appendJSON(b []byte) []byte {
	switch {
	case v.isItem:
		return v.record.appendJSON(b)
	case !v.isList:
		return append(b, v.json...)
	}
	b = append(b, '[')
	for i, item := range v.list {
		if i > 0 {
			b = append(b, ',')
		}
		b = item.appendJSON(b)
	}
	return append(b, ']')
}

// JSON returns the record as an object, on one line.
func (r Record) JSON() []byte { return r.appendJSON(nil) }

// holdsRecords is true for a list that needs lines of its own.
func (v Value) holdsRecords() bool { return len(v.list) > 0 && v.list[0].isItem }

// WriteText writes a line of the record's plain fields, and below it, indented, the records of its loops.
func (r Record) WriteText(w io.Writer) error {
	var text strings.Builder
	r.writeText(&text, "")
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Record) writeText(w *strings.Builder, indent string) {
	var parts []string
	for _, f := range r {
		switch {
		case f.Name == fieldTable || f.Name == fieldDescriptor:
			parts = append(parts, f.shown)
		case !f.isList:
			parts = append(parts, f.Name+" "+f.shown)
		case len(f.list) > 0 && !f.holdsRecords():
			var items []string
			for _, item := range f.list {
				items = append(items, item.shown)
			}
			parts = append(parts, f.Name+" ["+strings.Join(items, ", ")+"]")
		}
	}
	fmt.Fprintf(w, "%s%s\n", indent, strings.Join(parts, ", "))
	for _, f := range slices.DeleteFunc(slices.Clone(r), func(f Field) bool { return !f.holdsRecords() }) {
		for _, item := range f.list {
			item.record.writeText(w, indent+"  ")
		}
	}
}
