package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dvbtext"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const (
	maxAITSections = 4096
	aitLimit       = 10 * time.Second
	hbbtvAITLimit  = time.Second

	typeBits = 0x7FFF // of an AIT's extension, whose top bit marks a test
)

// CheckConflict is the id of the check that a program has one AIT of each type.
const CheckConflict = "AIT-conflict"

type aitKey struct {
	pid       tsmux.PID
	extension uint16
	number    uint8
}

type aitSection struct {
	section tsmux.Section
	gaps    *tr101290.Gaps
	// rewrites counts the period's changes of content under an unchanged version.
	rewrites int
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
	if bytes.Equal(held.section, section) {
		return
	}
	if held.section != nil && held.section.Version() == h.Version {
		held.rewrites++
	}
	held.section = slices.Clone(section)
	maps.DeleteFunc(a, func(k aitKey, _ *aitSection) bool {
		return k.pid == pid && k.extension == h.Extension && k.number > max(h.Last, h.Number)
	})
}

func (a applications) keys() []aitKey {
	return slices.SortedFunc(maps.Keys(a), func(a, b aitKey) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.extension, b.extension), cmp.Compare(a.number, b.number))
	})
}

// tables yields each sub-table with its PID, as far as its sections are known and well formed.
func (a applications) tables(yield func(tsmux.PID, tsmux.AIT) bool) {
	keys := a.keys()
	var sections []tsmux.Section
	for i, key := range keys {
		if _, err := tsmux.ParseAIT(a[key].section); err == nil {
			sections = append(sections, a[key].section)
		}
		if i+1 < len(keys) && keys[i+1].pid == key.pid && keys[i+1].extension == key.extension {
			continue
		}
		ait, _ := tsmux.JoinAIT(sections) // each of them parses
		if len(sections) > 0 && !yield(key.pid, ait) {
			return
		}
		sections = nil
	}
}

func (a applications) list(isdb bool) []Application {
	list := []Application{}
	for pid, ait := range a.tables {
		for _, app := range ait.Applications {
			location := ait.Locate(app)
			entry := Application{
				PID: pid, Type: ait.Type, Platform: label.Platform(ait.Type),
				OrgID: app.OrgID, ID: app.ID, Name: dvbtext.Decode(app.Name(), isdb), Control: app.Control.String(),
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

// isAnnounced reports whether a PMT lists a sub-table's PID as an AIT and, if it names types, its type.
//
//	{reserved:1 type:15 reserved:3 version:5}
func isAnnounced(programs []tr101290.Program, key aitKey) bool {
	for c := range components(programs) {
		types, isAIT := c.Descriptors.Find(tsmux.TagApplicationSignalling)
		if c.PID != key.pid || !isAIT {
			continue
		}
		for entry := range slices.Chunk(types, 3) {
			if field.NewReader(entry).U16()&typeBits == key.extension&typeBits {
				return true
			}
		}
		if len(types) == 0 {
			return true
		}
	}
	return false
}

// startPeriod forgets the period's faults, and the sections that have been withdrawn.
func (a applications) startPeriod(programs []tr101290.Program, now time.Duration) {
	for key, held := range a {
		held.gaps.StartPeriod()
		held.rewrites = 0
		lifetime := aitLimit
		if isAnnounced(programs, key) {
			lifetime = signallingLifetime
		} else if key.extension == tsmux.AppTypeHbbTV {
			lifetime = hbbtvAITLimit
		}
		if now-held.gaps.Last() > lifetime {
			delete(a, key)
		}
	}
}

// checkInterval measures each section's repetition and, while a PMT announces it, its absence at the end.
func (a applications) checkInterval(programs []tr101290.Program, profile carousel.Profile, end time.Duration) tr101290.Check {
	var hbbtv, others tr101290.Worst
	sent := map[tsmux.PID]bool{}
	for key, held := range a {
		interval, until := &others, held.gaps.Last()
		sent[key.pid] = true
		if isAnnounced(programs, key) {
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
	for c := range components(programs) {
		if _, isAIT := c.Descriptors.Find(tsmux.TagApplicationSignalling); isAIT && !sent[c.PID] {
			absent.Add(c.PID, new(tr101290.Gaps), end)
		}
	}
	const id, name = "AIT", "AIT repetition"
	lenient, strict := others.Check(id, name, aitLimit), hbbtv.Check(id, name, hbbtvAITLimit)
	if lenient.Status == tr101290.Fail || strict.Measured == 0 && lenient.Measured > 0 {
		lenient.Faults = append(lenient.Faults, strict.Faults...)
		return lenient
	}
	return strict
}

// checkConflicts fails where a receiver cannot tell which AIT holds: a program has one type on two
// PIDs, or a sub-table changes under one version. Only MHP's receivers join the AITs of several PIDs.
func (a applications) checkConflicts(programs []tr101290.Program) tr101290.Check {
	c := tr101290.Check{ID: CheckConflict, Name: "One AIT of a type", Unit: "errors", Status: tr101290.Pass}
	if len(a) == 0 {
		c.Status, c.Detail = tr101290.Unchecked, "none in the stream"
	}
	keys := a.keys()
	for _, p := range programs {
		first := map[uint16]tsmux.PID{}
		for _, key := range keys {
			if key.number > 0 || key.extension == tsmux.AppTypeDVBJ || key.extension == label.AppTypeDVBHTML || !lists(p, key.pid) {
				continue
			}
			if pid, twice := first[key.extension]; twice {
				c.AddFault(fmt.Sprintf("program %d, %s", p.Number, label.Platform(key.extension)),
					fmt.Sprintf("AITs on PIDs %v and %v, and a receiver follows only one", pid, key.pid))
			}
			first[key.extension] = key.pid
		}
	}
	for _, key := range keys {
		if held := a[key]; held.rewrites > 0 {
			c.AddFault(fmt.Sprintf("PID %v, %s", key.pid, label.Platform(key.extension)),
				fmt.Sprintf("different AITs have version %d, and a receiver keeps the first", held.section.Version()))
		}
	}
	c.Measured = float64(len(c.Faults))
	return c
}
