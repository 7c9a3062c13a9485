package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const (
	maxAITSections = 4096
	aitLimit       = 10 * time.Second
	hbbtvAITLimit  = time.Second
)

var platforms = map[uint16]string{
	tsmux.AppTypeDVBJ: "MHP", 0x0002: "DVB-HTML", 0x0008: "MHEG-5", tsmux.AppTypeGingaNCL: "Ginga-NCL",
	tsmux.AppTypeHbbTV: "HbbTV", carousel.PrivateApplicationType: "private",
}

type aitKey struct {
	pid       tsmux.PID
	extension uint16
	number    uint8
}

type aitSection struct {
	section tsmux.Section
	gaps    *tr101290.Gaps
}

// applications holds the latest of every AIT section.
type applications map[aitKey]*aitSection

func (a applications) handle(pid tsmux.PID, section tsmux.Section, now time.Duration) {
	h := section.Header()
	key := aitKey{pid, h.Extension, h.Number}
	held := a[key]
	if held == nil {
		if len(a) == maxAITSections {
			return
		}
		held = &aitSection{gaps: tr101290.ExpectFrom(now)}
		a[key] = held
	}
	held.gaps.Mark(now)
	if !bytes.Equal(held.section, section) {
		held.section = slices.Clone(section)
		maps.DeleteFunc(a, func(k aitKey, _ *aitSection) bool {
			return k.pid == pid && k.extension == h.Extension && k.number > max(h.Last, h.Number)
		})
	}
}

func (a applications) list(isdb bool) []Application {
	list := []Application{}
	for _, key := range slices.SortedFunc(maps.Keys(a), func(a, b aitKey) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.extension, b.extension), cmp.Compare(a.number, b.number))
	}) {
		ait, err := tsmux.ParseAIT(a[key].section)
		if err != nil {
			continue
		}
		for _, app := range ait.Applications {
			location := ait.Locate(app)
			entry := Application{
				PID: key.pid, Type: ait.Type, Platform: cmp.Or(platforms[ait.Type], fmt.Sprintf("type 0x%04X", ait.Type)),
				OrgID: app.OrgID, ID: app.ID, Name: decodeText(app.Name(), isdb), Control: app.Control.String(),
				Location: location.URL + location.Entry,
			}
			if location.InCarousel {
				entry.ComponentTag = &location.ComponentTag
			}
			list = append(list, entry)
		}
	}
	return list
}

// checkInterval measures each section's repetition and, while a PMT lists its PID, its absence at the end.
func (a applications) checkInterval(programs []tr101290.Program, profile carousel.Profile, end time.Duration) tr101290.Check {
	listed, sent := map[tsmux.PID]bool{}, map[tsmux.PID]bool{}
	for _, p := range programs {
		if p.PMT != nil {
			for _, c := range p.PMT.Components {
				listed[c.PID] = label.Component(c) == "AIT"
			}
		}
	}
	var hbbtv, others tr101290.Worst
	for key, held := range a {
		interval, until := &others, held.gaps.Last()
		sent[key.pid] = true
		if listed[key.pid] {
			until = end
		}
		if key.extension == tsmux.AppTypeHbbTV {
			interval = &hbbtv
		}
		interval.Add(key.pid, held.gaps, until)
	}
	absent := &others
	if profile == carousel.HbbTV {
		absent = &hbbtv
	}
	for pid, isAIT := range listed {
		if isAIT && !sent[pid] {
			absent.Add(pid, new(tr101290.Gaps), end)
		}
	}
	const id, name = "AIT", "AIT repetition"
	if lenient := others.Check(id, name, aitLimit); lenient.Status == tr101290.Fail || hbbtv == (tr101290.Worst{}) {
		return lenient
	}
	return hbbtv.Check(id, name, hbbtvAITLimit)
}
