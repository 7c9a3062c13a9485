// Package dsmcc encodes and decodes the sections of a DSM-CC download: DSI,
// DII, data blocks and stream events (ISO/IEC 13818-6). Decoded values alias
// the section, whose CRC the demultiplexer has checked.
package dsmcc

import (
	"encoding/binary"

	"github.com/oddci/oddci/carousel/internal/field"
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
	headerSize        = 8
	messageHeaderSize = 12
	crcSize           = 4
	downloadProtocol  = 0x1103
)

// Header opens a section.
type Header struct {
	Table                 uint8
	Extension             uint16
	Version, Number, Last uint8
}

// Append appends the header. Seal completes it once the body has followed.
func (h Header) Append(w field.Writer) field.Writer {
	return w.U8(h.Table, 0, 0).U16(h.Extension).U8(0xC1|h.Version<<1, h.Number, h.Last)
}

// Seal ends the section that begins at w[start].
func Seal(w field.Writer, start int) field.Writer {
	binary.BigEndian.PutUint16(w[start+1:], 0xB000|uint16(len(w)-start-3+crcSize))
	return w.U32(tsmux.CRC(w[start:]))
}

// Open splits a section into its header and body.
func Open(section []byte) (h Header, body []byte, ok bool) {
	if len(section) < headerSize+crcSize {
		return Header{}, nil, false
	}
	h = Header{section[0], binary.BigEndian.Uint16(section[3:]), section[5] >> 1 & 0x1F, section[6], section[7]}
	return h, section[headerSize : len(section)-crcSize], true
}

func appendHeaders(w field.Writer, h Header, message uint16, id uint32) field.Writer {
	return h.Append(w).U16(downloadProtocol).U16(message).U32(id).U8(0xFF, 0).U16(0)
}

func sealMessage(w field.Writer, start int) field.Writer {
	body := start + headerSize + messageHeaderSize
	binary.BigEndian.PutUint16(w[body-2:], uint16(len(w)-body))
	return Seal(w, start)
}

// Message is a download message whose body is still to be decoded.
type Message struct {
	Type uint16
	ID   uint32 // the transaction id or, of a block, the download id
	Body []byte
}

// ParseMessage reports false for a section that holds no download message.
func ParseMessage(section []byte) (Message, bool) {
	header, body, _ := Open(section)
	r := field.NewReader(body)
	protocol := r.U16()
	m := Message{Type: r.U16(), ID: r.U32()}
	r.U8()
	adaptation := int(r.U8())
	m.Body = r.Bytes16()
	if r.Short() || protocol != downloadProtocol || adaptation > len(m.Body) ||
		header.Table != TableControl && header.Table != TableData {
		return Message{}, false
	}
	m.Body = m.Body[adaptation:]
	return m, true
}
