// Package dsmcc encodes and decodes the sections of a DSM-CC download: DSI,
// DII, data blocks and stream events (ISO/IEC 13818-6). Decoded values alias
// the section, whose CRC the demultiplexer has checked.
package dsmcc

import (
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// Table ids.
const (
	TableControl = 0x3B
	TableData    = 0x3C
	TableEvent   = 0x3D
)

// Message types.
const (
	MessageDII   = 0x1002
	MessageBlock = 0x1003
	MessageDSI   = 0x1006
)

const (
	messageHeaderSize = 12
	downloadProtocol  = 0x1103
)

// appendMessage appends a section with one message, whose body is fields and then data.
func appendMessage(w field.Writer, h tsmux.SectionHeader, message uint16, id uint32, fields, data []byte) field.Writer {
	header := make(field.Writer, 0, messageHeaderSize).U16(downloadProtocol).U16(message).U32(id).U8(0xFF, 0).U16(uint16(len(fields) + len(data)))
	return field.Writer(tsmux.AppendSection(w, h, header, fields, data))
}

// Message is a download message whose body is still to be decoded. In the layouts of this
// package, name:N is a field of N bits, and name<N> is a length of N bits and that many bytes.
//
//	protocol:8=0x11 type:8=0x03 message_type:16 id:32 reserved:8
//	adaptation_length:8 length:16 adaptation body
type Message struct {
	Type uint16
	ID   uint32 // the transaction id or, of a block, the download id
	Body []byte
}

// ParseMessage reports false for a section that holds no download message.
func ParseMessage(section tsmux.Section) (Message, bool) {
	if !section.Long() || section.TableID() != TableControl && section.TableID() != TableData {
		return Message{}, false
	}
	r := field.NewReader(section.Body())
	protocol := r.U16()
	m := Message{Type: r.U16(), ID: r.U32()}
	r.U8()
	adaptation := int(r.U8())
	m.Body = r.Bytes16()
	if r.Short() || protocol != downloadProtocol || adaptation > len(m.Body) {
		return Message{}, false
	}
	m.Body = m.Body[adaptation:]
	return m, true
}
