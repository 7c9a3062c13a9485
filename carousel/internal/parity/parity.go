// Package parity protects groups of modules with a Reed-Solomon code, in
// private sections that ordinary receivers never see. docs/protocol.md gives
// the format.
package parity

import (
	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// Table ids, from the range that DVB leaves to users.
const (
	TableGroup = 0x90
	TableShard = 0x91
)

// A PMT marks the parity PID with a registration descriptor: format_identifier:32 carousel_id:32.
const (
	TagRegistration  = 0x05
	FormatIdentifier = "RSOC" // Reed-Solomon for an object carousel
)

const (
	format = 1
	// ShardOverhead is what a section adds to a shard.
	ShardOverhead = 25
	// MaxMembers is how many modules a group may have.
	MaxMembers = 512
	maxData    = 2 * dsmcc.MaxBlocks
)

// Member is a module of a group.
type Member struct {
	Module  uint16
	Version uint8
	Size    uint32
}

// Group describes the parity of some modules. Their blocks, module after module, are
// interleaved over Stripes code words. Each code word has Depth parity shards.
type Group struct {
	ID        uint64 // differs between groups of different content
	Download  uint32
	BlockSize int
	Stripes   int
	Depth     int
	Members   []Member
}

// Blocks returns the number of blocks of a member.
func (g Group) Blocks(m Member) int { return int(dsmcc.Blocks(int64(m.Size), g.BlockSize)) }

// Data returns the number of data blocks.
func (g Group) Data() (blocks int) {
	for _, member := range g.Members {
		blocks += g.Blocks(member)
	}
	return blocks
}

// ShardSize returns the size of the longest block, to which all are padded.
func (g Group) ShardSize() (size int) {
	for _, member := range g.Members {
		size = max(size, int(min(member.Size, uint32(g.BlockSize))))
	}
	return size
}

// Append appends the description as a section.
func (g Group) Append(w field.Writer) field.Writer {
	fields := field.Writer{format}.U64(g.ID).U32(g.Download).U16(uint16(g.BlockSize)).
		U16(uint16(g.Stripes)).U8(uint8(g.Depth)).U16(uint16(len(g.Members)))
	for _, member := range g.Members {
		fields = fields.U16(member.Module).U8(member.Version).U32(member.Size)
	}
	return field.Writer(tsmux.AppendSection(w, tsmux.SectionHeader{TableID: TableGroup, Extension: uint16(g.ID)}, fields))
}

// Name returns an ID for the group, given the digests of its modules.
func (g Group) Name(digests []uint64) uint64 {
	text := g.Append(nil)
	for _, digest := range digests {
		text = text.U64(digest)
	}
	return xxhash.Sum64(text)
}

// ParseGroup reports false unless the section describes a usable group.
//
//	format:8=1 group_id:64 download_id:32 block_size:16 stripes:16 depth:8
//	count:16 {module_id:16 version:8 size:32}
func ParseGroup(section tsmux.Section) (Group, bool) {
	r := field.NewReader(section.Body())
	if !isTable(section, TableGroup) || r.U8() != format {
		return Group{}, false
	}
	g := Group{ID: r.U64(), Download: r.U32(), BlockSize: int(r.U16()), Stripes: int(r.U16()), Depth: int(r.U8())}
	count := r.U16()
	if g.BlockSize == 0 || g.BlockSize > dsmcc.MaxBlockSize || count > MaxMembers {
		return Group{}, false
	}
	for range count {
		member := Member{Module: r.U16(), Version: r.U8(), Size: r.U32()}
		if member.Size == 0 || member.Size > uint32(g.BlockSize)*dsmcc.MaxBlocks {
			return Group{}, false
		}
		g.Members = append(g.Members, member)
	}
	data := g.Data()
	return g, !r.Short() && data <= maxData && g.Depth >= 1 && g.Stripes >= 1 && g.Stripes <= data &&
		g.Width(0)+g.Depth <= wordSize
}

// Shard is one parity block of a group.
type Shard struct {
	Group  uint64
	Number uint32
	Data   []byte
}

// Append appends the shard as a section.
func (s Shard) Append(w field.Writer) field.Writer {
	header := tsmux.SectionHeader{TableID: TableShard, Extension: uint16(s.Group), Number: uint8(s.Number), Last: 0xFF}
	return field.Writer(tsmux.AppendSection(w, header, make(field.Writer, 0, ShardOverhead).U8(format).U64(s.Group).U32(s.Number), s.Data))
}

// ParseShard reports false unless the section holds a shard, which aliases it.
//
//	format:8=1 group_id:64 number:32 data
func ParseShard(section tsmux.Section) (Shard, bool) {
	r := field.NewReader(section.Body())
	known := isTable(section, TableShard) && r.U8() == format
	s := Shard{Group: r.U64(), Number: r.U32(), Data: r.Rest()}
	return s, known && len(s.Data) > 0
}

// isTable reports whether a section is of a table and has a CRC.
func isTable(section tsmux.Section, table uint8) bool {
	return section.Long() && section.TableID() == table
}
