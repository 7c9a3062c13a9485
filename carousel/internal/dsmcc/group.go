package dsmcc

import "github.com/oddci/oddci/internal/field"

// MaxGroupList is the room for groups in a DSI.
const MaxGroupList = 4048

// Group is a DII of a two-layer data carousel.
type Group struct {
	Transaction Transaction
	Size        uint32
	Devices     []Device // not decoded
}

// The kinds of Device.
const (
	Hardware = 0x01
	Software = 0x02
)

// Device is an entry of a compatibility descriptor: a receiver, or its software.
type Device struct {
	Kind           uint8
	OUI            uint32
	Model, Version uint16
}

// AppendGroups appends a DSI's private data as TS 102 006 has it.
//
//	count:16 {transaction:32 size:32 compatibility<16> info<16> private<16>}
//	compatibility: count:16 {kind:8 length:8=9 specifier:8=1 oui:24 model:16 version:16 subdescriptors:8=0}
func AppendGroups(w field.Writer, groups []Group) field.Writer {
	const byOUI = 1 << 24
	w = w.U16(uint16(len(groups)))
	for _, g := range groups {
		compatibility := field.Writer{}.U16(uint16(len(g.Devices)))
		for _, d := range g.Devices {
			compatibility = compatibility.U8(d.Kind, 9).U32(byOUI | d.OUI).U16(d.Model).U16(d.Version).U8(0)
		}
		w = w.U32(uint32(g.Transaction)).U32(g.Size).Bytes16(compatibility).U16(0).U16(0)
	}
	return w
}

// Groups returns what the DSI of a two-layer data carousel lists.
//
//	count:16 {transaction:32 size:32 compatibility<16> info<16>} private<16>
func (d DSI) Groups() ([]Group, bool) {
	// Encoders disagree on whether private data follows each group or the list.
	for _, privatePerGroup := range []bool{false, true} {
		var groups []Group
		r := field.NewReader(d.Private)
		for n := r.U16(); n > 0 && !r.Short(); n-- {
			groups = append(groups, Group{Transaction: Transaction(r.U32()), Size: r.U32()})
			r.Bytes16() // compatibility
			r.Bytes16() // info
			if privatePerGroup {
				r.Bytes16()
			}
		}
		if !privatePerGroup {
			r.Bytes16()
		}
		if !r.Short() && r.Len() == 0 {
			return groups, true
		}
	}
	return nil, false
}
