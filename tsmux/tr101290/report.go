package tr101290

import (
	"fmt"
	"math"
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

// Checks returns the first and second priority checks so far. framing comes from the
// [tsmux.Reader] or [tsmux.Replay] that found the packets.
func (m *Monitor) Checks(framing tsmux.ReaderStats) []Check {
	return []Check{
		checkFraming("1.1", "Sync loss", framing.SyncLosses, "losses of sync"),
		checkFraming("1.2", "Sync byte", framing.BadSyncBytes, "bad sync bytes"),
		m.checkPAT(),
		m.continuity.Check("1.4", "Continuity", "lost, reordered or repeated"),
		m.checkPMTs(),
		m.checkPresence(),
		m.transport.Check("2.1", "Transport error", "marked as damaged"),
		m.crc.Check("2.2", "Table CRC", "corrupt"),
		m.checkPCRRepetition(),
		m.checkPCRSteps(),
		m.checkPCRAccuracy(),
		m.checkPTS(),
		m.checkCAT(),
	}
}

func checkFraming(id, name string, count int64, what string) Check {
	c := Check{ID: id, Name: name, Measured: float64(count), Unit: "errors", Status: Pass}
	if count > 0 {
		c.AddFault("", fmt.Sprintf("%d %s", count, what))
	}
	return c
}

func (m *Monitor) checkPAT() Check {
	var worst Worst
	worst.Add(tsmux.PIDPAT, &m.pat, m.now)
	c := worst.Check("1.3", "PAT", tableLimit)
	if !m.pat.Seen() && m.now == 0 {
		c.AddFault("", "never seen")
	}
	return c.failWith(m.badPAT, "scrambled, malformed or foreign")
}

func (m *Monitor) checkPMTs() Check {
	worst := m.pastPMTs.clone()
	for _, w := range m.watched {
		worst.Add(w.PID, w.gaps, m.now)
	}
	return worst.Check("1.5", "PMT", tableLimit).failWith(m.badPMT, "scrambled or malformed")
}

func (m *Monitor) checkPresence() Check {
	worst := m.pastPIDs.clone()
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
		if m.pids[pid].isClock {
			end = m.now
		}
		worst.Add(pid, &w.gaps, end)
	}
	return worst.Check("2.3a", "PCR repetition", pcrLimit)
}

func (m *Monitor) checkPCRSteps() Check {
	c := Check{ID: "2.3b", Name: "PCR discontinuity", Limit: Milliseconds(pcrLimit), Unit: "ms", Status: Unchecked, Detail: "fewer than two PCRs"}
	for _, w := range m.clocks {
		if w.steps > 0 {
			c.Status, c.Detail = Pass, ""
		}
		if step := Milliseconds(w.longestStep.Duration()); math.Abs(step) > math.Abs(c.Measured) {
			c.Measured = step
		}
	}
	return c.failWith(m.pcrJumps, "unannounced")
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
			c.Measured, c.Status, c.Detail, c.Faults = 0, Unchecked, "the stream's rate is not constant", nil
			return c
		}
		if c.Status == Unchecked {
			c.Status, c.Detail = Pass, ""
		}
		ns := math.Round(w.deviation * 1e9 / tsmux.PCRHz)
		c.Measured = max(c.Measured, ns)
		if ns > accuracyLimitNS {
			c.AddFault(OnPID(pid), fmt.Sprintf("%.0f ns off", ns))
		}
	}
	return c
}

func (m *Monitor) checkPTS() Check {
	var worst Worst
	for pid := range tsmux.PIDNull {
		if w := &m.pids[pid]; w.pts != nil && w.presence != nil {
			worst.Add(pid, w.pts, w.presence.Last())
		}
	}
	return worst.Check("2.5", "PTS repetition", ptsLimit)
}

func (m *Monitor) checkCAT() Check {
	c := m.badCAT.Check("2.6", "CAT", "sections of another table")
	if !m.sawCAT {
		c.Measured += float64(m.scrambling.count)
		c = c.failWith(m.scrambling, "packets scrambled without a CAT")
	}
	return c
}
