package tr101290

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
)

const (
	pidEIT tsmux.PID = 0x0012
	pidRST tsmux.PID = 0x0013
	pidTDT tsmux.PID = 0x0014

	tableEIT      = 0x4E // present and following, of this stream
	tableEITOther = 0x4F
	tableSDTOther = 0x46
	tableTDT      = 0x70
	tableRST      = 0x71
	tableStuffing = 0x72

	// Two sections of one sub-table must be this far apart.
	minSectionGap = 25 * time.Millisecond
	maxSISections = 1 << 14
	// A section that has been absent for this long is taken to be withdrawn.
	sectionLifetime = 2 * time.Minute
)

// siRule says where a table of EN 300 468 belongs, and how often each of its sections is due (TR 101 211, 4.4).
type siRule struct {
	pid         tsmux.PID
	first, last uint8 // table ids
	check       string
	limit       time.Duration // 0 if the table need not repeat
	mandatory   bool
}

var siRules = []siRule{
	{tsmux.PIDNIT, tsmux.TableNIT, tsmux.TableNIT, "3.1a", 10 * time.Second, true},
	{tsmux.PIDNIT, 0x41, 0x41, "3.1b", 10 * time.Second, false},
	{tsmux.PIDSDT, tsmux.TableSDT, tsmux.TableSDT, "3.5a", 2 * time.Second, true},
	{tsmux.PIDSDT, tableSDTOther, tableSDTOther, "3.5b", 10 * time.Second, false},
	{tsmux.PIDSDT, 0x4A, 0x4A, "3.2", 10 * time.Second, false}, // BAT
	{pidEIT, tableEIT, tableEIT, "3.6a", 2 * time.Second, true},
	{pidEIT, tableEITOther, tableEITOther, "3.6b", 10 * time.Second, false},
	{pidEIT, 0x50, 0x6F, "3.2", 0, false}, // schedules, whose rates depend on the network and the day
	{pidRST, tableRST, tableRST, "3.7", 0, false},
	{pidTDT, tableTDT, tableTDT, "3.8", 30 * time.Second, true},
	{pidTDT, 0x73, 0x73, "3.2", 30 * time.Second, false}, // TOT
}

// subTableKey identifies a sub-table. Those of other streams differ also by the ids that open their body.
type subTableKey struct {
	table     uint8
	extension uint16
	stream    [4]byte
}

type subTableTimes struct {
	rule     *siRule
	last     time.Duration
	sections map[uint8]*Gaps
}

// siTimes records when the sections of DVB's service information arrive.
type siTimes struct {
	subTables map[subTableKey]*subTableTimes
	sections  int
	tables    map[uint8]*Gaps // of any section with a table id
	// The faults of the present period, by check.
	foreign, tooClose map[string]*faultCounter
}

func newSITimes() siTimes {
	return siTimes{
		subTables: map[subTableKey]*subTableTimes{}, tables: map[uint8]*Gaps{},
		foreign: map[string]*faultCounter{}, tooClose: map[string]*faultCounter{},
	}
}

func countFault(counters map[string]*faultCounter, check string, pid tsmux.PID, now time.Duration) {
	if counters[check] == nil {
		counters[check] = new(faultCounter)
	}
	counters[check].Add(pid, now)
}

func (si *siTimes) handle(pid tsmux.PID, section tsmux.Section, now time.Duration) {
	h := section.Header()
	at := slices.IndexFunc(siRules, func(r siRule) bool { return r.pid == pid && r.first <= h.TableID && h.TableID <= r.last })
	switch {
	case h.TableID == tableStuffing || !section.Current():
		return
	case at < 0:
		main := slices.IndexFunc(siRules, func(r siRule) bool { return r.pid == pid })
		countFault(si.foreign, siRules[main].check, pid, now)
		return
	}
	if si.tables[h.TableID] == nil {
		si.tables[h.TableID] = new(Gaps)
	}
	si.tables[h.TableID].Mark(now)

	key := subTableKey{table: h.TableID, extension: h.Extension}
	if pid == pidEIT {
		copy(key.stream[:], section.Body())
	} else if h.TableID == tableSDTOther {
		copy(key.stream[:2], section.Body())
	}
	sub := si.subTables[key]
	switch {
	case sub != nil && now > 0 && now-sub.last < minSectionGap:
		countFault(si.tooClose, sub.rule.check, pid, now)
	case sub == nil && si.sections >= maxSISections:
		return
	case sub == nil:
		sub = &subTableTimes{rule: &siRules[at], sections: map[uint8]*Gaps{}}
		si.subTables[key] = sub
	}
	si.mark(sub, h, now)
}

func (si *siTimes) mark(sub *subTableTimes, h tsmux.SectionHeader, now time.Duration) {
	sub.last = now
	si.sections -= len(sub.sections)
	maps.DeleteFunc(sub.sections, func(number uint8, _ *Gaps) bool { return number > h.Last })
	if sub.sections[h.Number] == nil && si.sections < maxSISections {
		sub.sections[h.Number] = ExpectFrom(now)
	}
	if gaps := sub.sections[h.Number]; gaps != nil {
		gaps.Mark(now)
	}
	// The present event and the following one each imply the other.
	isPair := h.TableID == tableEIT || h.TableID == tableEITOther
	if other := h.Number ^ 1; isPair && other <= 1 && sub.sections[other] == nil {
		sub.sections[other] = ExpectFrom(now)
	}
	si.sections += len(sub.sections)
}

func (si *siTimes) startPeriod(now time.Duration) {
	clear(si.foreign)
	clear(si.tooClose)
	for _, gaps := range si.tables {
		gaps.StartPeriod()
	}
	for key, sub := range si.subTables {
		if now-sub.last > sectionLifetime {
			si.sections -= len(sub.sections)
			delete(si.subTables, key)
		}
		for _, gaps := range sub.sections {
			gaps.StartPeriod()
		}
	}
}

// check measures the tables of the rules with an id. A sub-table may be withdrawn, as when a
// service closes, so only the absence of a whole mandatory table counts up to now.
func (si *siTimes) check(id, name string, now time.Duration, required bool) Check {
	c := Check{ID: id, Name: name, Unit: "ms", Status: Unchecked, Detail: "none in the stream"}
	for i := range siRules {
		rule := &siRules[i]
		if rule.check != id || rule.limit == 0 {
			continue
		}
		worst := si.waits(rule)
		if table := si.tables[rule.first]; rule.mandatory && (table != nil || required) {
			worst.Add(rule.pid, cmp.Or(table, new(Gaps)), now)
		}
		if part := worst.Check(id, name, rule.limit); c.Status == Unchecked || part.Status == Fail {
			part.Faults = append(c.Faults, part.Faults...)
			c = part
		}
	}
	if faults := si.foreign[id]; faults != nil {
		c = c.failWith(*faults, "sections of another table")
	}
	if faults := si.tooClose[id]; faults != nil {
		c = c.failWith(*faults, fmt.Sprintf("sections within %v of the last", minSectionGap))
	}
	return c
}

func (si *siTimes) waits(rule *siRule) (worst Worst) {
	for _, sub := range si.subTables {
		if sub.rule != rule {
			continue
		}
		for _, gaps := range sub.sections {
			if gaps.Seen() {
				worst.Add(rule.pid, gaps, sub.last)
			}
		}
	}
	return worst
}

// checkPairs fails for a service that has had only its present or only its following event.
func (si *siTimes) checkPairs() Check {
	c := Check{ID: "3.6c", Name: "EIT present and following", Unit: "errors", Status: Unchecked, Detail: "none in the stream"}
	var lone []uint16
	for key, sub := range si.subTables {
		if key.table != tableEIT && key.table != tableEITOther {
			continue
		}
		c.Status, c.Detail = Pass, ""
		for _, gaps := range sub.sections {
			if !gaps.Seen() && sub.last-gaps.Last() > sub.rule.limit {
				lone = append(lone, key.extension)
			}
		}
	}
	slices.Sort(lone)
	for _, service := range lone {
		c.AddFault(fmt.Sprint("service ", service), "only one of the two sections is sent")
	}
	c.Measured = float64(len(lone))
	return c
}

// ThirdPriority returns the third priority checks so far. A NIT, SDT, EIT or TDT is due
// only in a stream that has carried one, unless requireSI is set.
//
// Of the decoder's buffers, only the system's transport buffer is modelled. Audio and video
// are checked for PES packets that start too late or too early.
func (m *Monitor) ThirdPriority(requireSI bool) []Check {
	table := func(id, name string) Check { return m.si.check(id, name, m.now, requireSI) }
	level, empty, delay := m.checkBuffers()
	unreferenced := m.unreferenced.Check("3.4", "Unreferenced PID", "packets that no PMT or CAT lists")
	if unreferenced.Status == Pass && (!m.mapped || m.now == 0) {
		unreferenced.Status, unreferenced.Detail = Unchecked, "a PMT or the clock is missing"
	}
	rst := table("3.7", "RST")
	if rst.Status == Unchecked && m.si.tables[tableRST] != nil {
		rst.Status, rst.Detail = Pass, ""
	}
	return []Check{
		table("3.1a", "NIT"), table("3.1b", "NIT of other networks"), table("3.2", "BAT, TOT and schedules"), level, unreferenced,
		table("3.5a", "SDT"), table("3.5b", "SDT of other streams"),
		table("3.6a", "EIT"), table("3.6b", "EIT of other streams"), m.si.checkPairs(), rst, table("3.8", "TDT"), empty, delay,
	}
}
