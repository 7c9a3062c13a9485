package carousel

import (
	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const streamTypeParity = 0x05 // private sections

// components returns the PMT's entries, with the AIT's last.
func (c Config) components(ait tsmux.AIT) []tsmux.Component {
	if c.Profile == SSU {
		return []tsmux.Component{c.ssuComponent()}
	}
	list := []tsmux.Component{c.carouselComponent(ait)}
	if c.Events {
		list = append(list, tsmux.Component{Type: tsmux.StreamTypeEvents, PID: c.EventPID, Descriptors: tsmux.Descriptors{
			{Tag: tsmux.TagStreamIdentifier, Data: []byte{c.EventTag}},
		}})
	}
	if c.Parity > 0 {
		list = append(list, tsmux.Component{Type: streamTypeParity, PID: c.ParityPID, Descriptors: tsmux.Descriptors{
			{Tag: parity.TagRegistration, Data: field.Writer(parity.FormatIdentifier).U32(c.CarouselID)},
		}})
	}
	if len(ait.Applications) == 0 {
		return list
	}
	return append(list, AITComponent(c.AITPID, ait))
}

// AITComponent returns the PMT's entry for a PID that carries the given AITs.
func AITComponent(pid tsmux.PID, aits ...tsmux.AIT) tsmux.Component {
	var signalling, ginga field.Writer
	for _, ait := range aits {
		version := 0xE0 | ait.Version
		signalling = signalling.U16(0x8000 | ait.Type).U8(version)
		if ait.Type == tsmux.AppTypeGingaNCL {
			ginga = field.Writer{}.U16(0x00A3).U16(ait.Type).U8(version)
		}
	}
	descriptors := tsmux.Descriptors{{Tag: tsmux.TagApplicationSignalling, Data: signalling}}
	if ginga != nil {
		descriptors = append(descriptors, tsmux.Descriptor{Tag: tsmux.TagDataComponent, Data: ginga})
	}
	return tsmux.Component{Type: tsmux.StreamTypeAIT, PID: pid, Descriptors: descriptors}
}

func (c Config) carouselComponent(ait tsmux.AIT) tsmux.Component {
	const anyDSI, noTimeout = 0x80000000, 0xFFFFFFFF
	platform := tsmux.Descriptor{Tag: tsmux.TagDataBroadcastID, Data: field.Writer{}.U16(c.Profile.platform().broadcastID)}
	if c.Profile == Ginga {
		platform = tsmux.Descriptor{Tag: tsmux.TagDataComponent, Data: c.gingaComponent(ait)}
	}
	return tsmux.Component{Type: tsmux.StreamTypeCarousel, PID: c.PID, Descriptors: tsmux.Descriptors{
		{Tag: tsmux.TagStreamIdentifier, Data: []byte{c.ComponentTag}},
		{Tag: tsmux.TagCarouselIdentifier, Data: field.Writer{}.U32(c.CarouselID).U8(0)},
		{Tag: tsmux.TagAssociationTag, Data: field.Writer{}.U16(uint16(c.ComponentTag)).U16(0).U8(8).U32(anyDSI).U32(noTimeout)},
		platform,
	}}
}

func (c Config) gingaComponent(ait tsmux.AIT) []byte {
	const objectCarousel, hasApplication, resolution, hasEvents = 2 << 6, 1 << 5, 5 << 1, 1 << 5
	w := field.Writer{}.U16(0x00A0)
	if len(ait.Applications) == 0 {
		w = w.U8(objectCarousel | resolution)
	} else {
		w = w.U8(objectCarousel | hasApplication | resolution).U32(ait.Applications[0].OrgID).U16(ait.Applications[0].ID)
	}
	flags := uint8(0x1F)
	if c.Events {
		flags |= hasEvents
	}
	return w.U32(c.CarouselID).U8(flags)
}
