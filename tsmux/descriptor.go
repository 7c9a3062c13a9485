package tsmux

import (
	"strings"
)

// Descriptor is a tagged field of a table. What a tag means depends on the table.
type Descriptor struct {
	Tag  uint8
	Data []byte // at most 255 bytes
}

// Descriptors is a descriptor loop, in wire order.
type Descriptors []Descriptor

// The descriptor tags of PMT, SDT and NIT that data services use.
const (
	TagCarouselIdentifier    = 0x13
	TagAssociationTag        = 0x14
	TagNetworkName           = 0x40
	TagServiceList           = 0x41
	TagService               = 0x48
	TagStreamIdentifier      = 0x52
	TagDataBroadcastID       = 0x66
	TagApplicationSignalling = 0x6F
	TagDataComponent         = 0xFD
)

// Find returns the data of the first descriptor with the given tag.
func (ds Descriptors) Find(tag uint8) ([]byte, bool) {
	for _, d := range ds {
		if d.Tag == tag {
			return d.Data, true
		}
	}
	return nil, false
}

// EncodeText returns text as DVB tables hold it: plain if ASCII, else marked as UTF-8.
func EncodeText(text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return append([]byte{0x15}, text...)
	}
	return []byte(text)
}

// ServiceDescriptor returns the SDT descriptor that names a service. Type 0x01
// is television and 0x0C data.
func ServiceDescriptor(serviceType uint8, provider, name string) Descriptor {
	data := []byte{serviceType}
	for _, text := range [][]byte{EncodeText(provider), EncodeText(name)} {
		data = append(append(data, byte(len(text))), text...)
	}
	return Descriptor{Tag: TagService, Data: data}
}
