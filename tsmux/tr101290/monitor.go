package tr101290

import (
	"time"

	"github.com/oddci/oddci/tsmux"
)

const lastSIPID tsmux.PID = 0x0014

// PIDStats counts the packets of one PID.
type PIDStats struct {
	Packets          int64
	Scrambled        int64
	ContinuityErrors int64
	CRCErrors        int64
}

type pidState struct {
	PIDStats
	presence *Gaps // from when a PMT first lists the PID
	pts      *Gaps
	pcr      *pcrState
	// Scrambled or raw payloads can look like corrupt sections, so those count
	// only on a PID that has carried a good one.
	hasSections bool
}

// Monitor watches a stream. Its memory does not grow with the stream's length.
type Monitor struct {
	demux     *tsmux.Demux
	onSection func(tsmux.PID, tsmux.Section)
	pids      [tsmux.PIDNull + 1]pidState
	packets   int64
	now       time.Duration
	programs

	sawCAT                                 bool
	continuity, transport, crc, scrambling faultCounter
	badPAT, badPMT, badCAT                 faultCounter
}

// NewMonitor returns a monitor. onSection, which may be nil, is given every
// valid section, so that the caller needs no demultiplexer of its own.
func NewMonitor(onSection func(tsmux.PID, tsmux.Section)) *Monitor {
	m := &Monitor{onSection: onSection, programs: programs{watched: map[uint16]*programState{}}}
	m.demux = tsmux.NewDemux(m.handleSection)
	m.demux.OnFault = m.handleFault
	return m
}

// Feed takes the next packet and its stream time, which stays 0 if the stream has no clock.
func (m *Monitor) Feed(p *tsmux.Packet, now time.Duration) {
	m.packets++
	m.now = now
	pid := p.PID()
	w := &m.pids[pid]
	w.Packets++
	m.demux.Feed(p)
	if pid == tsmux.PIDNull || p.Damaged() {
		return
	}
	if w.presence != nil {
		w.presence.Mark(now)
	}
	if pcr, ok := p.PCR(); ok {
		if w.pcr == nil {
			w.pcr = &pcrState{gaps: *ExpectFrom(now)}
		}
		w.pcr.add(p, pcr, m.packets, now)
	}
	if p.Scrambled() {
		m.handleScrambled(pid)
	} else if p.HasPTS() {
		if w.pts == nil {
			w.pts = ExpectFrom(now)
		}
		w.pts.Mark(now)
	}
}

// Stats returns the counts of a PID.
func (m *Monitor) Stats(pid tsmux.PID) PIDStats { return m.pids[pid&tsmux.PIDNull].PIDStats }

func (m *Monitor) handleScrambled(pid tsmux.PID) {
	m.pids[pid].Scrambled++
	m.scrambling.Add(pid, m.now)
	if pid == tsmux.PIDPAT {
		m.badPAT.Add(pid, m.now)
	} else if m.isPMT[pid] {
		m.badPMT.Add(pid, m.now)
	}
}

func (m *Monitor) handleFault(pid tsmux.PID, fault tsmux.Fault) {
	switch w := &m.pids[pid]; fault {
	case tsmux.FaultContinuity:
		w.ContinuityErrors++
		m.continuity.Add(pid, m.now)
	case tsmux.FaultTransport:
		m.transport.Add(pid, m.now)
	case tsmux.FaultCRC:
		isTable := pid <= lastSIPID || m.isPMT[pid]
		if isTable {
			m.crc.Add(pid, m.now)
		}
		if isTable || w.hasSections {
			w.CRCErrors++
		}
	}
}

func (m *Monitor) handleSection(pid tsmux.PID, section tsmux.Section) {
	m.pids[pid].hasSections = m.pids[pid].hasSections || section.Long()
	switch table := section.TableID(); {
	case pid == tsmux.PIDPAT && table == tsmux.TablePAT:
		m.handlePAT(section)
	case pid == tsmux.PIDPAT:
		m.badPAT.Add(pid, m.now)
	case pid == tsmux.PIDCAT && table == tsmux.TableCAT:
		m.sawCAT = true
	case pid == tsmux.PIDCAT:
		m.badCAT.Add(pid, m.now)
	case table == tsmux.TablePMT:
		m.handlePMT(pid, section)
	}
	if m.onSection != nil {
		m.onSection(pid, section)
	}
}
