package tr101290

import (
	"time"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/tsmux"
)

const (
	tagConditionalAccess = 0x09
	tagLanguage          = 0x0A
	tagSubtitling        = 0x59

	unreferencedLimit = 500 * time.Millisecond

	pidISDBInformation tsmux.PID = 0x1FF0
	pidATSCTables      tsmux.PID = 0x1FFB
)

// role is what the PAT, the PMTs and the CAT say of a PID.
type role struct {
	referenced, isPMT, isClock bool
	// continuous is set for a component that must not fall silent.
	continuous bool
	streamType uint8
	clock      tsmux.PID // of a component's program
}

// updateListedPIDs starts watching the PIDs that the tables list, and stops watching the others.
func (m *Monitor) updateListedPIDs() {
	for pid := range m.pids {
		m.pids[pid].role = role{}
	}
	m.mapped = len(m.watched) > 0
	for _, program := range m.Programs() {
		m.assignRoles(program)
	}
	for _, section := range m.catSections {
		for tag, data := range field.Descriptors(section.Body()) {
			m.referToAccessControl(tsmux.Descriptor{Tag: tag, Data: data})
		}
	}
	for pid := range tsmux.PIDNull {
		w := &m.pids[pid]
		if w.continuous && w.presence == nil {
			w.presence = ExpectFrom(m.now)
		} else if !w.continuous && w.presence != nil {
			m.pastPIDs.Add(pid, w.presence, m.now)
			w.presence = nil
		}
		if w.isClock && w.pcr == nil {
			w.pcr = &pcrState{gaps: *ExpectFrom(m.now)}
		}
		if w.referenced {
			w.unreferenced = nil
		}
	}
}

func (m *Monitor) assignRoles(program Program) {
	m.pids[program.PID].referenced, m.pids[program.PID].isPMT = true, true
	pmt := program.PMT
	if pmt == nil {
		m.mapped = false
		return
	}
	m.pids[pmt.PCRPID].referenced, m.pids[pmt.PCRPID].isClock = true, true
	m.referToAccessControl(pmt.Descriptors...)
	for _, c := range pmt.Components {
		w := &m.pids[c.PID]
		w.referenced, w.continuous, w.streamType, w.clock = true, !isSparse(c), c.Type, pmt.PCRPID
		m.referToAccessControl(c.Descriptors...)
	}
}

// referToAccessControl marks the PIDs of ECMs and EMMs.
//
//	system_id:16 reserved:3 PID:13
func (m *Monitor) referToAccessControl(descriptors ...tsmux.Descriptor) {
	for _, d := range descriptors {
		if d.Tag == tagConditionalAccess && len(d.Data) >= 4 {
			m.pids[tsmux.PID(field.NewReader(d.Data[2:]).U16())&tsmux.PIDNull].referenced = true
		}
	}
}

// isSparse reports whether a component may be silent for long by design: subtitles, splice
// cues, stream events, an AIT, or audio of a special type such as a description.
func isSparse(c tsmux.Component) bool {
	const streamTypeSplice, audioTypeOffset = 0x86, 3
	_, subtitles := c.Descriptors.Find(tagSubtitling)
	_, ait := c.Descriptors.Find(tsmux.TagApplicationSignalling)
	language, _ := c.Descriptors.Find(tagLanguage)
	specialAudio := len(language) > audioTypeOffset && language[audioTypeOffset] > 0
	return subtitles || ait || specialAudio || c.Type == streamTypeSplice || c.Type == tsmux.StreamTypeEvents
}

// handleUnreferenced takes a packet for which no table accounts. While a PMT is missing, it may be that program's.
func (m *Monitor) handleUnreferenced(pid tsmux.PID) {
	switch w := &m.pids[pid]; {
	case pid < tsmux.FirstFreePID || pid == pidISDBInformation || pid == pidATSCTables || !m.mapped:
	case w.unreferenced == nil:
		w.unreferenced = ExpectFrom(m.now)
	case m.now-w.unreferenced.Last() > unreferencedLimit:
		m.unreferenced.Add(pid, m.now)
	}
}
