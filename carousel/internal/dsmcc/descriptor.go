package dsmcc

import (
	"strings"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	tagName        = 0x02
	tagChecksum    = 0x05
	tagCompressed  = 0x09
	tagStreamEvent = 0x1A
	methodDeflate  = 8
)

// Attributes are what a module's descriptors say about it.
type Attributes struct {
	Name string
	// Compressed modules are zlib streams of OriginalSize bytes.
	Compressed   bool
	OriginalSize uint32
}

// Append appends the descriptors.
func (a Attributes) Append(w field.Writer) field.Writer {
	if a.Name != "" {
		w = w.U8(tagName).Bytes8([]byte(a.Name))
	}
	if a.Compressed {
		w = w.U8(tagCompressed, 5, methodDeflate).U32(a.OriginalSize)
	}
	return w
}

// AppendChecksum appends the descriptor with a data carousel module's CRC.
func AppendChecksum(w field.Writer, crc uint32) field.Writer { return w.U8(tagChecksum, 4).U32(crc) }

// ParseAttributes reads a module's descriptors and skips those it does not know.
//
//	0x02 name<8>
//	0x09 length:8=5 method:8 original_size:32
func ParseAttributes(descriptors []byte) (a Attributes) {
	for tag, body := range field.Descriptors(descriptors) {
		switch r := field.NewReader(body); tag {
		case tagName:
			a.Name = strings.TrimRight(string(body), "\x00")
		case tagCompressed:
			r.U8() // the method, which zlib's header repeats
			a.Compressed, a.OriginalSize = true, r.U32()
		}
	}
	return a
}

// Limits of do-it-now events.
const (
	MaxEventID   = 0x3FFF
	MaxEventData = 245
)

// Event is a stream event descriptor.
type Event struct {
	ID      uint16
	Version uint8
	Data    []byte
}

// Append appends a do-it-now event as a section.
func (e Event) Append(w field.Writer) field.Writer {
	const reservedThenZeroNPT = 0xFFFFFFFE_00000000
	header := tsmux.SectionHeader{TableID: TableEvent, Extension: e.ID, Version: e.Version}
	fields := field.Writer{tagStreamEvent, uint8(10 + len(e.Data))}.U16(e.ID).U64(reservedThenZeroNPT)
	return field.Writer(tsmux.AppendSection(w, header, fields, e.Data))
}

// ParseEvents returns the events in a section of TableEvent.
//
//	{0x1A length:8 event_id:16 reserved:31 NPT:33 data}
func ParseEvents(section tsmux.Section) (events []Event) {
	if !section.Long() {
		return nil
	}
	for tag, body := range field.Descriptors(section.Body()) {
		r := field.NewReader(body)
		id, _, data := r.U16(), r.U64(), r.Rest()
		if tag == tagStreamEvent && !r.Short() {
			events = append(events, Event{id, section.Version(), data})
		}
	}
	return events
}
