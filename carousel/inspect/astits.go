package inspect

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/asticode/go-astits"

	"github.com/oddci/oddci/tsmux"
)

// go-astits reads some descriptors past their end, valid T2 delivery descriptors among
// them, and drops the table if the data runs out. Stuffing after the section prevents that.
var overreadStuffing = bytes.Repeat([]byte{0xFF}, 512)

// decodeSection has go-astits decode one section, and returns the zero value if it cannot.
//
// The library reads only packets, and does not say which section a table came from. So
// each section is put into packets of its own, and a bad one affects no other.
func decodeSection(section tsmux.Section) (table astits.DemuxerData) {
	if len(section) == 0 {
		return table
	}
	// Sections come from the air, so a panic in the library must not end the inspection.
	defer func() { _ = recover() }()
	demuxer := astits.NewDemuxer(context.Background(), packetsOf(section), astits.DemuxerOptPacketSize(tsmux.PacketSize))
	decoded, err := demuxer.NextData()
	if err != nil {
		return table
	}
	return *decoded
}

// packetsOf uses the NIT's PID, on which go-astits decodes any table without a PAT.
func packetsOf(section tsmux.Section) *bytes.Reader {
	unsent := slices.Concat(section, overreadStuffing)
	packer := tsmux.NewPacker(tsmux.PIDNIT, tsmux.SectionFunc(func(time.Duration) (next tsmux.Section) {
		next, unsent = unsent, nil
		return next
	}))
	var packets []byte
	for p := new(tsmux.Packet); packer.Pack(p, 0); {
		packets = append(packets, p[:]...)
	}
	return bytes.NewReader(packets)
}
