package extract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const maxInventoryLines = 40

var tableNames = map[uint8]string{
	tsmux.TablePAT: "PAT", tsmux.TableCAT: "CAT", tsmux.TablePMT: "PMT", tsmux.TableNIT: "NIT", tsmux.TableSDT: "SDT",
	tsmux.TableAIT: "AIT", 0x3B: "a carousel", 0x3C: "a carousel", 0x3D: "stream events", 0x3E: "IP data (MPE)", 0x4E: "EIT",
}

var streamTypeNames = map[uint8]string{
	0x01: "video", 0x02: "video", 0x10: "video", 0x1B: "video", 0x24: "video",
	0x03: "audio", 0x04: "audio", 0x0F: "audio", 0x11: "audio", 0x81: "audio",
	0x06: "audio, subtitles or teletext", tsmux.StreamTypeAIT: "private sections", tsmux.StreamTypeCarousel: "a carousel",
	tsmux.StreamTypeEvents: "stream events", tsmux.StreamTypeDSMCC: "DSM-CC sections",
}

// inventory notes what a stream holds.
type inventory struct {
	monitor      *tr101290.Monitor
	contents     map[tsmux.PID]string
	applications map[string]bool
}

func newInventory() *inventory {
	v := &inventory{contents: map[tsmux.PID]string{}, applications: map[string]bool{}}
	v.monitor = tr101290.NewMonitor(v.take)
	return v
}

func (v *inventory) take(pid tsmux.PID, section tsmux.Section) {
	if name := tableNames[section.TableID()]; name != "" {
		v.contents[pid] = name
	}
	if section.TableID() != tsmux.TableAIT || len(v.applications) >= maxInventoryLines {
		return
	}
	ait, _ := tsmux.ParseAIT(section)
	for _, app := range ait.Applications {
		location := ait.Locate(app)
		from := fmt.Sprintf("%q in the carousel with component tag %d", location.Entry, location.ComponentTag)
		if !location.InCarousel {
			from = fmt.Sprintf("%q", location.URL+location.Entry)
		}
		v.applications[fmt.Sprintf("application %q, from %s", app.Name(), from)] = true
	}
}

// String returns an indented line for each application and PID.
func (v *inventory) String() string {
	announced := map[tsmux.PID]tsmux.Component{}
	programs := map[tsmux.PID]string{}
	for _, program := range v.monitor.Programs() {
		if program.PMT == nil {
			continue
		}
		for _, c := range program.PMT.Components {
			announced[c.PID], programs[c.PID] = c, fmt.Sprintf(" of program %d", program.Number)
		}
	}
	lines := slices.Sorted(maps.Keys(v.applications))
	for pid := range tsmux.PIDNull + 1 {
		stats, c := v.monitor.Stats(pid), announced[pid]
		content := cmp.Or(v.contents[pid], streamTypeNames[c.Type], "unidentified data")
		switch {
		case stats.Packets == 0 && c.Type != tsmux.StreamTypeCarousel:
			continue
		case pid == tsmux.PIDNull:
			content = "null packets"
		case stats.Scrambled > 0:
			content += ", scrambled"
		}
		lines = append(lines, fmt.Sprintf("PID %v%s: %s, %s", pid, programs[pid], content, english.Plural(int(stats.Packets), "packet", "")))
	}
	if more := len(lines) - maxInventoryLines; more > 0 {
		lines = append(lines[:maxInventoryLines], fmt.Sprintf("and %d more: see oddci ts inspect", more))
	}
	return "\n  " + strings.Join(lines, "\n  ")
}
