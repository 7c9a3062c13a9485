package tr101290

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/oddci/oddci/tsmux"
)

// Program is what the stream last said of a program.
type Program struct {
	tsmux.Program
	PMT *tsmux.PMT // nil if it never came
}

type programState struct {
	Program
	patSection uint8
	gaps       *Gaps
	section    tsmux.Section
}

// programs follows the PAT and the PMTs.
type programs struct {
	pat         Gaps
	patSections [256]tsmux.Section
	watched     map[uint16]*programState
	isPMT       [tsmux.PIDNull + 1]bool
	// The gaps of what is no longer listed.
	pastPMTs, pastPIDs Worst
}

// Programs returns the programs that the PAT lists, by number.
func (m *Monitor) Programs() []Program {
	var list []Program
	for _, w := range m.watched {
		list = append(list, w.Program)
	}
	slices.SortFunc(list, func(a, b Program) int { return cmp.Compare(a.Number, b.Number) })
	return list
}

func (m *Monitor) handlePAT(section tsmux.Section) {
	m.pat.Mark(m.now)
	h := section.Header()
	if !section.Current() || bytes.Equal(section, m.patSections[h.Number]) {
		return
	}
	m.patSections[h.Number] = slices.Clone(section)
	pat, err := tsmux.ParsePAT(section)
	if err != nil {
		m.badPAT.Add(tsmux.PIDPAT, m.now)
		return
	}
	for number, w := range m.watched {
		if w.patSection > h.Last || w.patSection == h.Number && !slices.Contains(pat.Programs, w.Program.Program) {
			m.pastPMTs.Add(w.PID, w.gaps, m.now)
			delete(m.watched, number)
		}
	}
	for _, program := range pat.Programs {
		if program.Number != 0 && m.watched[program.Number] == nil {
			m.watched[program.Number] = &programState{Program: Program{Program: program}, patSection: h.Number, gaps: ExpectFrom(m.now)}
		}
	}
	m.updateListedPIDs()
}

func (m *Monitor) handlePMT(pid tsmux.PID, section tsmux.Section) {
	w := m.watched[section.Extension()]
	if w == nil || w.PID != pid || !section.Current() {
		return
	}
	w.gaps.Mark(m.now)
	if bytes.Equal(section, w.section) {
		return
	}
	w.section = append(w.section[:0], section...)
	pmt, err := tsmux.ParsePMT(section)
	if err != nil {
		m.badPMT.Add(pid, m.now)
		return
	}
	w.PMT = &pmt
	m.updateListedPIDs()
}

// updateListedPIDs starts watching the PIDs that the tables list, and stops watching the others.
func (m *Monitor) updateListedPIDs() {
	var listed, clocks [tsmux.PIDNull + 1]bool
	clear(m.isPMT[:])
	for _, w := range m.watched {
		m.isPMT[w.PID] = true
		if w.PMT == nil {
			continue
		}
		clocks[w.PMT.PCRPID] = true
		for _, c := range w.PMT.Components {
			listed[c.PID] = !isSparse(c)
		}
	}
	for pid := range tsmux.PIDNull {
		w := &m.pids[pid]
		if listed[pid] && w.presence == nil {
			w.presence = ExpectFrom(m.now)
		} else if !listed[pid] && w.presence != nil {
			m.pastPIDs.Add(pid, w.presence, m.now)
			w.presence = nil
		}
		if clocks[pid] && w.pcr == nil {
			w.pcr = &pcrState{gaps: *ExpectFrom(m.now)}
		}
	}
}

// isSparse reports whether a component is silent for most of the time by design.
func isSparse(c tsmux.Component) bool {
	const streamTypeSplice, tagSubtitling = 0x86, 0x59
	_, subtitles := c.Descriptors.Find(tagSubtitling)
	return subtitles || c.Type == streamTypeSplice
}
