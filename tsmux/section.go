package tsmux

import (
	"encoding/binary"
	"fmt"
)

const (
	// MaxSectionSize bounds a whole private section, such as DSM-CC's.
	MaxSectionSize = 4096
	// SectionOverhead is what the header and the CRC add to a body.
	SectionOverhead = longHeaderSize + crcSize

	maxTableSectionSize = 1024
	shortHeaderSize     = 3
	longHeaderSize      = 8
	crcSize             = 4
)

// The table ids of the tables that this package encodes or checks.
const (
	TablePAT = 0x00
	TableCAT = 0x01
	TablePMT = 0x02
	TableNIT = 0x40
	TableSDT = 0x42
	TableAIT = 0x74

	tableStuffing = 0x72
	tableTOT      = 0x73
)

// Section is a whole section, from its table id to its CRC.
//
//	table_id:8 long:1 private:1 reserved:2 length:12
//	extension:16 reserved:2 version:5 current:1 number:8 last:8
//	body CRC:32
//
// A short section ends its header after the length, and reads as zero in the other fields.
type Section []byte

// SectionHeader holds the fields of a long section that precede its body.
type SectionHeader struct {
	TableID   uint8
	Private   bool // set in SDT, NIT and AIT; clear in PAT, PMT and DSM-CC
	Extension uint16
	Version   uint8 // modulo 32
	Number    uint8
	Last      uint8
}

// AppendSection appends a long section whose body is the given parts, joined.
// It panics if the section would exceed [MaxSectionSize].
func AppendSection(dst []byte, h SectionHeader, body ...[]byte) Section {
	start := len(dst)
	dst = append(dst, h.TableID, 0, 0, byte(h.Extension>>8), byte(h.Extension), 0xC1|h.Version<<1, h.Number, h.Last)
	for _, part := range body {
		dst = append(dst, part...)
	}
	size := len(dst) - start + crcSize
	if size > MaxSectionSize {
		panic(fmt.Sprintf("tsmux: a section of %d bytes exceeds %d", size, MaxSectionSize))
	}
	flags := uint16(0xB000)
	if h.Private {
		flags = 0xF000
	}
	binary.BigEndian.PutUint16(dst[start+1:], flags|uint16(size-shortHeaderSize))
	return binary.BigEndian.AppendUint32(dst, CRC(dst[start:]))
}

// TableID says what the section holds.
func (s Section) TableID() uint8 {
	if len(s) == 0 {
		return stuffing
	}
	return s[0]
}

// Long reports whether the section has the full header and a CRC.
func (s Section) Long() bool {
	return len(s) >= SectionOverhead && s[1]&0x80 != 0 && s[0] != tableStuffing
}

// Header returns the fields that precede the body.
func (s Section) Header() SectionHeader {
	if !s.Long() {
		return SectionHeader{TableID: s.TableID()}
	}
	return SectionHeader{
		TableID: s[0], Private: s[1]&0x40 != 0, Extension: binary.BigEndian.Uint16(s[3:]),
		Version: s[5] >> 1 & 0x1F, Number: s[6], Last: s[7],
	}
}

// Extension returns the table id extension.
func (s Section) Extension() uint16 { return s.Header().Extension }

// Version returns the version number.
func (s Section) Version() uint8 { return s.Header().Version }

// Current reports whether the section applies now, and is not sent ahead of its time.
func (s Section) Current() bool { return !s.Long() || s[5]&1 != 0 }

// Body returns what lies between the header and the CRC.
func (s Section) Body() []byte {
	if !s.Long() {
		return s[min(len(s), shortHeaderSize):]
	}
	return s[longHeaderSize : len(s)-crcSize]
}

// Valid reports whether the section's length is right, and its CRC if it has one.
func (s Section) Valid() bool {
	if len(s) < shortHeaderSize || len(s) != sectionSize(s) {
		return false
	}
	if s[0] == tableTOT || s[1]&0x80 != 0 && s[0] != tableStuffing {
		return len(s) >= SectionOverhead && CRC(s) == 0
	}
	return true
}

func sectionSize(header []byte) int {
	return shortHeaderSize + int(binary.BigEndian.Uint16(header[1:])&0x0FFF)
}
