// Package label names what a PID carries, for reports and messages.
package label

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/tsmux"
)

var streamTypes = map[uint8]string{
	0x01: "MPEG-1 video", 0x02: "MPEG-2 video", 0x03: "MPEG-1 audio", 0x04: "MPEG-2 audio",
	0x05: "private sections", 0x06: "private PES", 0x0A: "IP datagrams",
	tsmux.StreamTypeCarousel: "carousel", tsmux.StreamTypeEvents: "stream events", tsmux.StreamTypeDSMCC: "DSM-CC",
	0x0F: "AAC audio", 0x10: "MPEG-4 video", 0x11: "AAC-LATM audio", 0x1B: "H.264 video", 0x24: "HEVC video", 0x33: "VVC video",
	0x81: "AC-3 audio", 0x86: "SCTE-35 cues", 0x87: "E-AC-3 audio",
}

// hdmvTypes are the private stream types of a program that is registered as Blu-ray's HDMV.
var hdmvTypes = map[uint8]string{
	0x80: "LPCM audio", 0x81: "AC-3 audio", 0x82: "DTS audio", 0x83: "TrueHD audio", 0x84: "E-AC-3 audio",
	0x85: "DTS-HD audio", 0x86: "DTS-HD audio", 0x90: "subtitles", 0x91: "menus", 0x92: "subtitles",
	0xA1: "E-AC-3 audio", 0xA2: "DTS-HD audio", 0xEA: "VC-1 video",
}

// registered names the streams that a registration descriptor's format identifies.
var registered = map[string]string{
	"AC-3": "AC-3 audio", "EAC3": "E-AC-3 audio", "AC-4": "AC-4 audio", "DTS1": "DTS audio", "DTS2": "DTS audio", "DTS3": "DTS audio",
	"DTSH": "DTS-HD audio", "Opus": "Opus audio", "BSSD": "SMPTE 302M audio", "AV01": "AV1 video", "VC-1": "VC-1 video",
	"KLVA": "KLV metadata", "ID3": "ID3 metadata", parity.FormatIdentifier: "carousel parity",
}

// A descriptor tells what a private stream type carries.
var descriptors = map[uint8]string{
	0x56: "teletext", 0x59: "subtitles", 0x6A: "AC-3 audio", 0x7A: "E-AC-3 audio", 0x7B: "DTS audio", 0x7C: "AAC audio",
	tsmux.TagApplicationSignalling: "AIT",
}

var tables = map[uint8]string{
	tsmux.TablePAT: "PAT", tsmux.TableCAT: "CAT", tsmux.TablePMT: "PMT", tsmux.TableNIT: "NIT", tsmux.TableSDT: "SDT", 0x4E: "EIT",
	tsmux.TableAIT: "AIT", dsmcc.TableControl: "carousel", dsmcc.TableData: "carousel", dsmcc.TableEvent: "stream events", 0x3E: "IP datagrams",
}

// Component names an entry of a PMT.
func Component(pmt tsmux.PMT, c tsmux.Component) string {
	isHDMV := slices.ContainsFunc(slices.Concat(pmt.Descriptors, c.Descriptors), func(d tsmux.Descriptor) bool { return format(d) == "HDMV" })
	if name := hdmvTypes[c.Type]; isHDMV && name != "" {
		return name
	}
	for _, d := range c.Descriptors {
		if name := cmp.Or(descriptors[d.Tag], registered[format(d)]); name != "" {
			return name
		}
	}
	return cmp.Or(StreamType(c.Type), fmt.Sprintf("stream type 0x%02X", c.Type))
}

// format returns the identifier in a registration descriptor, and "" for any other.
func format(d tsmux.Descriptor) string {
	const identifierSize = 4
	if d.Tag != parity.TagRegistration || len(d.Data) < identifierSize {
		return ""
	}
	return strings.TrimSpace(string(d.Data[:identifierSize]))
}

// StreamType names a stream type apart from its descriptors, or returns "" for an unknown one.
func StreamType(id uint8) string { return streamTypes[id] }

// Table names the sections with a table id, or returns "" for an unknown one.
func Table(id uint8) string { return tables[id] }

var platforms = map[uint16]string{
	tsmux.AppTypeDVBJ: "MHP", AppTypeDVBHTML: "DVB-HTML", 0x0008: "MHEG-5", tsmux.AppTypeGingaNCL: "Ginga-NCL",
	tsmux.AppTypeHbbTV: "HbbTV", carousel.PrivateApplicationType: "private",
}

// AppTypeDVBHTML is MHP's second application type.
const AppTypeDVBHTML = 0x0002

// Platform names an application type.
func Platform(applicationType uint16) string {
	return cmp.Or(platforms[applicationType], fmt.Sprintf("type 0x%04X", applicationType))
}

// PIDISDBInformation carries the parameters for an ISDB-Tb modulator.
const PIDISDBInformation tsmux.PID = 0x1FF0

// IsISDB reports whether a program has ISDB-Tb's data components.
func IsISDB(pmt tsmux.PMT) bool {
	return slices.ContainsFunc(pmt.Components, func(c tsmux.Component) bool {
		_, found := c.Descriptors.Find(tsmux.TagDataComponent)
		return found
	})
}
