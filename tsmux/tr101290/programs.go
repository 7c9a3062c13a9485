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
	buffer     systemBuffer
}

// programs follows the PAT and the PMTs.
type programs struct {
	pat         Gaps
	patSections [256]tsmux.Section
	watched     map[uint16]*programState
	catSections [256]tsmux.Section
	// mapped is set while every program's PMT is known.
	mapped bool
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

func (m *Monitor) handleCAT(section tsmux.Section) {
	m.sawCAT = true
	h := section.Header()
	if section.Current() && !bytes.Equal(section, m.catSections[h.Number]) {
		clear(m.catSections[int(h.Last)+1:])
		m.catSections[h.Number] = slices.Clone(section)
		m.updateListedPIDs()
	}
}
