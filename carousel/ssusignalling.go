package carousel

import (
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	ssuBroadcastID = 0x000A
	ssuLinkageTag  = 0x4A
	ssuLinkageType = 0x09
)

// ssuComponent returns the PMT's entry. Its data_broadcast_id descriptor is
//
//	id:16=0x000A makers<8>{oui:24 ones:4 update_type:4 ones:2 versioned:1 version:5 selector<8>}
//
// It has no version, so the PMT stays the same while updates change.
func (c Config) ssuComponent() tsmux.Component {
	const carouselWithoutUNT, unversioned = 0xF1, 0xC0
	var makers field.Writer
	for _, oui := range c.makers() {
		makers = makers.U32(oui<<8|carouselWithoutUNT).U8(unversioned, 0)
	}
	return tsmux.Component{Type: tsmux.StreamTypeCarousel, PID: c.PID, Descriptors: tsmux.Descriptors{
		{Tag: tsmux.TagStreamIdentifier, Data: []byte{c.ComponentTag}},
		{Tag: tsmux.TagDataBroadcastID, Data: field.Writer{}.U16(ssuBroadcastID).Bytes8(makers)},
	}}
}

// SSULinkage returns a descriptor for the first loop of the NIT for each of a service's
// components that is a software update. Receivers find the service by it.
//
//	transport_stream_id:16 original_network_id:16 service_id:16 type:8=0x09 makers<8>{oui:24 selector<8>}
func SSULinkage(transportStreamID, networkID, serviceID uint16, components []tsmux.Component) (linkage tsmux.Descriptors) {
	for _, component := range components {
		data, _ := component.Descriptors.Find(tsmux.TagDataBroadcastID)
		r := field.NewReader(data)
		if id := r.U16(); id != ssuBroadcastID {
			continue
		}
		var makers field.Writer
		for listed := field.NewReader(r.Bytes8()); listed.Len() > 0 && !listed.Short(); {
			oui, _ := listed.Bytes(3), listed.U16()
			makers = makers.U8(oui...).Bytes8(listed.Bytes8())
		}
		data = field.Writer{}.U16(transportStreamID).U16(networkID).U16(serviceID).U8(ssuLinkageType).Bytes8(makers)
		linkage = append(linkage, tsmux.Descriptor{Tag: ssuLinkageTag, Data: data})
	}
	return linkage
}
