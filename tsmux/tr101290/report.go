package tr101290

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
)

const (
	tableLimit      = 500 * time.Millisecond
	silenceLimit    = 5 * time.Second
	pcrLimit        = 100 * time.Millisecond
	ptsLimit        = 700 * time.Millisecond
	accuracyLimitNS = 500
)

// Checks returns the checks so far. framing comes from the [tsmux.Reader] or [tsmux.Replay] that found the packets.
func (m *Monitor) Checks(framing tsmux.ReaderStats) []Check {
	losses, badBytes := faultCounter{count: framing.SyncLosses}, faultCounter{count: framing.BadSyncBytes}
	return []Check{
		losses.Check("1.1", "Sync loss"),
		badBytes.Check("1.2", "Sync byte"),
		m.checkPAT(),
		m.continuity.Check("1.4", "Continuity"),
		m.checkPMTs(),
		m.checkPresence(),
		m.transport.Check("2.1", "Transport error"),
		m.crc.Check("2.2", "Table CRC"),
		m.checkPCRRepetition(),
		m.checkPCRSteps(),
		m.checkPCRAccuracy(),
		m.checkPTS(),
		m.checkCAT(),
	}
}

func (m *Monitor) checkPAT() Check {
	var worst Worst
	worst.Add(tsmux.PIDPAT, &m.pat, m.now)
	c := worst.Check("1.3", "PAT", tableLimit)
	if !m.pat.Seen() && m.now == 0 {
		c.Status, c.Detail = Fail, "never seen"
	}
	return c.failWith(m.badPAT, "scrambled, malformed or foreign")
}

func (m *Monitor) checkPMTs() Check {
	worst := m.pastPMTs
	for _, w := range m.watched {
		worst.Add(w.PID, w.gaps, m.now)
	}
	return worst.Check("1.5", "PMT", tableLimit).failWith(m.badPMT, "scrambled or malformed")
}

func (m *Monitor) checkPresence() Check {
	worst := m.pastPIDs
	for pid := range tsmux.PIDNull {
		if gaps := m.pids[pid].presence; gaps != nil {
			worst.Add(pid, gaps, m.now)
		}
	}
	return worst.Check("1.6", "Listed PID silent", silenceLimit)
}

// clocks yields the PIDs that carry PCRs, or should.
func (m *Monitor) clocks(yield func(tsmux.PID, *pcrState) bool) {
	for pid := range tsmux.PIDNull {
		if w := m.pids[pid].pcr; w != nil && !yield(pid, w) {
			return
		}
	}
}

func (m *Monitor) checkPCRRepetition() Check {
	var worst Worst
	for pid, w := range m.clocks {
		end := w.gaps.Last()
		if slices.ContainsFunc(m.Programs(), func(p Program) bool { return p.PMT != nil && p.PMT.PCRPID == pid }) {
			end = m.now
		}
		worst.Add(pid, &w.gaps, end)
	}
	return worst.Check("2.3a", "PCR repetition", pcrLimit)
}

func (m *Monitor) checkPCRSteps() Check {
	c := Check{ID: "2.3b", Name: "PCR discontinuity", Limit: Milliseconds(pcrLimit), Unit: "ms", Status: Unchecked, Detail: "fewer than two PCRs"}
	var jumps faultCounter
	for _, w := range m.clocks {
		if w.steps > 0 {
			c.Status, c.Detail = Pass, ""
		}
		if step := Milliseconds(w.longestStep.Duration()); math.Abs(step) > math.Abs(c.Measured) {
			c.Measured = step
		}
		if w.jumps.count > 0 {
			jumps = faultCounter{jumps.count + w.jumps.count, w.jumps.first}
		}
	}
	return c.failWith(jumps, "unannounced")
}

func (m *Monitor) checkPCRAccuracy() Check {
	c := Check{ID: "2.4", Name: "PCR accuracy", Limit: accuracyLimitNS, Unit: "ns", Status: Unchecked, Detail: "fewer than three PCRs in a row"}
	for pid, watch := range m.clocks {
		w := *watch
		w.fit()
		if !w.fitted {
			continue
		}
		if m.pids[tsmux.PIDNull].Packets == 0 && 3*w.unevenSteps > w.steps {
			c.Measured, c.Status, c.Detail = 0, Unchecked, "the stream's rate is not constant"
			return c
		}
		if ns := math.Round(w.deviation * 1e9 / tsmux.PCRHz); ns >= c.Measured {
			c.Measured, c.Status, c.Detail = ns, Pass, ""
			if ns > accuracyLimitNS {
				c.Status, c.Detail = Fail, fmt.Sprintf("on PID %v", pid)
			}
		}
	}
	return c
}

func (m *Monitor) checkPTS() Check {
	var worst Worst
	for pid := range tsmux.PIDNull {
		// Scrambling hides timestamps.
		if w := &m.pids[pid]; w.pts != nil && w.presence != nil && w.Scrambled == 0 {
			worst.Add(pid, w.pts, w.presence.Last())
		}
	}
	return worst.Check("2.5", "PTS repetition", ptsLimit)
}

func (m *Monitor) checkCAT() Check {
	c := m.badCAT.Check("2.6", "CAT")
	if !m.sawCAT {
		c.Measured += float64(m.scrambling.count)
		c = c.failWith(m.scrambling, "packets scrambled without a CAT")
	}
	return c
}
