package dsmcc

import (
	"bytes"
	"errors"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// Limits of the format.
const (
	MaxBlockSize = 4066
	MaxBlocks    = 1 << 16
	// MaxListing is the room for modules in one DII, each ModuleOverhead plus its info.
	MaxListing     = 4050
	ModuleOverhead = 8
	// BlockOverhead is what a section adds to a block.
	BlockOverhead = 30
)

// Transaction is the id of a DSI or a DII, which changes with its content.
//
//	originator:2=2 version:14 identification:15 toggle:1
type Transaction uint32

// NewTransaction returns the id of a message's given revision. The DSI's
// identification is 0.
func NewTransaction(identification, revision uint16) Transaction {
	return Transaction(2<<30 | uint32(revision&0x3FFF)<<16 | uint32(identification)<<1 | uint32(revision&1))
}

// Identification returns the part that stays the same through updates.
func (t Transaction) Identification() uint16 { return uint16(t) >> 1 }

func (t Transaction) header() tsmux.SectionHeader {
	return tsmux.SectionHeader{TableID: TableControl, Extension: uint16(t)}
}

// DSI is the DownloadServerInitiate message, a carousel's entry point.
type DSI struct {
	Transaction Transaction
	Private     []byte
}

// Append appends the message as a section.
func (d DSI) Append(w field.Writer) field.Writer {
	fields := field.Writer(bytes.Repeat([]byte{0xFF}, 20)).U16(0).Bytes16(d.Private)
	return appendMessage(w, d.Transaction.header(), MessageDSI, uint32(d.Transaction), fields, nil)
}

// DSI decodes a message of type MessageDSI.
//
//	server_id:160 compatibility<16> private<16>
func (m Message) DSI() (DSI, error) {
	r := field.NewReader(m.Body)
	r.Bytes(20) // server id
	r.Bytes16() // compatibility
	d := DSI{Transaction(m.ID), r.Bytes16()}
	if r.Short() {
		return DSI{}, errors.New("the DSI is cut short")
	}
	return d, nil
}

// DII is the DownloadInfoIndication message, which lists modules.
type DII struct {
	Transaction Transaction
	Download    uint32
	BlockSize   uint16
	Modules     []Module
	Private     []byte // not decoded
}

// Module is an entry of a DII.
type Module struct {
	ID      uint16
	Size    uint32
	Version uint8
	Info    []byte
}

// Append appends the message as a section.
func (d DII) Append(w field.Writer) field.Writer {
	fields := field.Writer{}.U32(d.Download).U16(d.BlockSize).U16(0).U64(0).U16(0).U16(uint16(len(d.Modules)))
	for _, module := range d.Modules {
		fields = fields.U16(module.ID).U32(module.Size).U8(module.Version).Bytes8(module.Info)
	}
	return appendMessage(w, d.Transaction.header(), MessageDII, uint32(d.Transaction), fields.Bytes16(d.Private), nil)
}

// DII decodes a message of type MessageDII.
//
//	download_id:32 block_size:16 flow_control:80 compatibility<16>
//	count:16 {module_id:16 size:32 version:8 info<8>} private<16>
func (m Message) DII() (DII, error) {
	r := field.NewReader(m.Body)
	d := DII{Transaction: Transaction(m.ID), Download: r.U32(), BlockSize: r.U16()}
	r.Bytes(10) // flow control, which a broadcast has none of
	r.Bytes16() // compatibility
	for n := r.U16(); n > 0 && !r.Short(); n-- {
		d.Modules = append(d.Modules, Module{ID: r.U16(), Size: r.U32(), Version: r.U8(), Info: r.Bytes8()})
	}
	if r.Short() {
		return DII{}, errors.New("the DII is cut short")
	}
	return d, nil
}

// Block is the DownloadDataBlock message, a piece of a module.
type Block struct {
	Download uint32
	Module   uint16
	Version  uint8
	Number   uint16
	Data     []byte
}

// Append appends the block as a section with the given last_section_number.
func (b Block) Append(w field.Writer, last uint8) field.Writer {
	header := tsmux.SectionHeader{TableID: TableData, Extension: b.Module, Version: b.Version, Number: uint8(b.Number), Last: last}
	fields := make(field.Writer, 0, 6).U16(b.Module).U8(b.Version, 0xFF).U16(b.Number)
	return appendMessage(w, header, MessageBlock, b.Download, fields, b.Data)
}

// Block decodes a message of type MessageBlock.
//
//	module_id:16 version:8 reserved:8 block_number:16 data
func (m Message) Block() (Block, error) {
	r := field.NewReader(m.Body)
	b := Block{Download: m.ID, Module: r.U16(), Version: r.U8()}
	r.U8()
	b.Number, b.Data = r.U16(), r.Rest()
	if r.Short() {
		return Block{}, errBlockShort
	}
	return b, nil
}

var errBlockShort = errors.New("the block is cut short")

// Blocks returns how many blocks a module of the given size has.
func Blocks[T int | int64](size T, blockSize int) T {
	return (size + T(blockSize) - 1) / T(blockSize)
}
