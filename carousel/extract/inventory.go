package extract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const maxInventoryLines = 40

// inventory records what a stream holds, for the message that it has no carousel.
type inventory struct {
	monitor      *tr101290.Monitor
	contents     map[tsmux.PID]string
	applications map[string]bool
}

func newInventory() *inventory {
	v := &inventory{contents: map[tsmux.PID]string{}, applications: map[string]bool{}}
	v.monitor = tr101290.NewMonitor(v.handle)
	return v
}

func (v *inventory) handle(pid tsmux.PID, section tsmux.Section) {
	if name := label.Table(section.TableID()); name != "" {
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
	kinds, programs := map[tsmux.PID]string{}, map[tsmux.PID]string{}
	for _, program := range v.monitor.Programs() {
		if program.PMT == nil {
			continue
		}
		for _, c := range program.PMT.Components {
			announced[c.PID], kinds[c.PID], programs[c.PID] = c, label.Component(*program.PMT, c), fmt.Sprintf(" of program %d", program.Number)
		}
	}
	lines := slices.Sorted(maps.Keys(v.applications))
	for pid := range tsmux.PIDNull + 1 {
		stats, c := v.monitor.Stats(pid), announced[pid]
		content := cmp.Or(v.contents[pid], kinds[pid], "unidentified data")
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
