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
	role
	unreferenced *Gaps // from the first packet for which no table accounts
}

// faults are those of the present period.
type faults struct {
	continuity, transport, crc, scrambling, pcrJumps faultCounter
	badPAT, badPMT, badCAT, unreferenced             faultCounter
	overflow, underflow, neverEmpty, delayed         faultCounter
	// The gaps of what is no longer listed.
	pastPMTs, pastPIDs Worst
}

// Monitor watches a stream. Its memory does not grow with the stream's length.
type Monitor struct {
	demux     *tsmux.Demux
	onSection func(tsmux.PID, tsmux.Section)
	pids      [tsmux.PIDNull + 1]pidState
	packets   int64
	now       time.Duration
	// packetTime is the time from the packet before the latest to the latest.
	packetTime time.Duration
	delays     int64 // how many PES packets have been timed
	programs

	sawCAT bool
	si     siTimes
	faults
}

// NewMonitor returns a monitor. onSection, which may be nil, is given every
// valid section, so that the caller needs no demultiplexer of its own.
func NewMonitor(onSection func(tsmux.PID, tsmux.Section)) *Monitor {
	m := &Monitor{onSection: onSection, programs: programs{watched: map[uint16]*programState{}}, si: newSITimes()}
	m.demux = tsmux.NewDemux(m.handleSection)
	m.demux.OnFault = m.handleFault
	return m
}

// Feed takes the next packet and its stream time, which stays 0 if the stream has no clock.
func (m *Monitor) Feed(p *tsmux.Packet, now time.Duration) {
	m.packets++
	m.now, m.packetTime = now, now-m.now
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
		jumped := w.pcr.add(p, pcr, m.packets, now)
		if jumped {
			m.pcrJumps.Add(pid, now)
		}
	}
	if !w.referenced {
		m.handleUnreferenced(pid)
	}
	if pid <= tsmux.PIDCAT || w.isPMT {
		m.fillSystemBuffers(pid)
	}
	if p.Scrambled() {
		m.handleScrambled(pid)
	} else if p.HasPTS() {
		if w.pts == nil {
			w.pts = ExpectFrom(now)
		}
		w.pts.Mark(now)
		m.measureDelay(p)
	}
}

// StartPeriod makes the checks forget the faults that are over, so that they cover the time
// from now on. A wait that is under way still counts from its start. [PIDStats] run on.
func (m *Monitor) StartPeriod() {
	m.faults = faults{}
	m.pat.StartPeriod()
	m.si.startPeriod(m.now)
	for _, w := range m.watched {
		w.gaps.StartPeriod()
	}
	for pid := range m.pids {
		w := &m.pids[pid]
		if w.presence == nil {
			w.pts = nil
		} else {
			w.presence.StartPeriod()
		}
		if w.pts != nil {
			w.pts.StartPeriod()
		}
		if w.pcr != nil && !w.isClock && m.now-w.pcr.gaps.Last() > pcrLimit {
			w.pcr = nil
		}
		if w.pcr != nil {
			w.pcr.startPeriod()
		}
	}
}

// Stats returns the counts of a PID.
func (m *Monitor) Stats(pid tsmux.PID) PIDStats { return m.pids[pid&tsmux.PIDNull].PIDStats }

func (m *Monitor) handleScrambled(pid tsmux.PID) {
	m.pids[pid].Scrambled++
	m.pids[pid].pts = nil // scrambling hides timestamps
	m.scrambling.Add(pid, m.now)
	if pid == tsmux.PIDPAT {
		m.badPAT.Add(pid, m.now)
	} else if m.pids[pid].isPMT {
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
		isTable := pid <= lastSIPID && !w.referenced || w.isPMT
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
		m.handleCAT(section)
	case pid == tsmux.PIDCAT:
		m.badCAT.Add(pid, m.now)
	case table == tsmux.TablePMT:
		m.handlePMT(pid, section)
	case pid >= tsmux.PIDNIT && pid <= lastSIPID && !m.pids[pid].referenced:
		m.si.handle(pid, section, m.now)
	}
	if m.onSection != nil {
		m.onSection(pid, section)
	}
}
