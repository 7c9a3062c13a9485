// Package label names what a PID carries, for reports and messages.
package label

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/tsmux"
)

var streamTypes = map[uint8]string{
	0x01: "MPEG-1 video", 0x02: "MPEG-2 video", 0x03: "MPEG-1 audio", 0x04: "MPEG-2 audio",
	0x05: "private sections", 0x06: "private PES", 0x0A: "IP datagrams",
	tsmux.StreamTypeCarousel: "carousel", tsmux.StreamTypeEvents: "stream events", tsmux.StreamTypeDSMCC: "DSM-CC",
	0x0F: "AAC audio", 0x10: "MPEG-4 video", 0x11: "AAC-LATM audio", 0x1B: "H.264 video", 0x24: "HEVC video", 0x33: "VVC video",
	0x81: "AC-3 audio", 0x86: "SCTE-35 cues",
}

// A descriptor tells what a private stream type carries.
var descriptors = map[uint8]string{
	0x56: "teletext", 0x59: "subtitles", 0x6A: "AC-3 audio", 0x7A: "E-AC-3 audio", tsmux.TagApplicationSignalling: "AIT",
}

var tables = map[uint8]string{
	tsmux.TablePAT: "PAT", tsmux.TableCAT: "CAT", tsmux.TablePMT: "PMT", tsmux.TableNIT: "NIT", tsmux.TableSDT: "SDT", 0x4E: "EIT",
	tsmux.TableAIT: "AIT", dsmcc.TableControl: "carousel", dsmcc.TableData: "carousel", dsmcc.TableEvent: "stream events", 0x3E: "IP datagrams",
}

// Component names an entry of a PMT.
func Component(c tsmux.Component) string {
	for _, d := range c.Descriptors {
		if name, ok := descriptors[d.Tag]; ok {
			return name
		}
		if d.Tag == parity.TagRegistration && strings.HasPrefix(string(d.Data), parity.FormatIdentifier) {
			return "carousel parity"
		}
	}
	return cmp.Or(streamTypes[c.Type], fmt.Sprintf("stream type 0x%02X", c.Type))
}

// Table names the sections with a table id, or returns "" for an unknown one.
func Table(id uint8) string { return tables[id] }
