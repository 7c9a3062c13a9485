package unpack

import "github.com/oddci/oddci/tsmux"

// rateMeter measures a stream's mean rate by the first PID that carries PCRs.
type rateMeter struct {
	pid          tsmux.PID
	last         tsmux.PCR
	since        int64 // packets after the last PCR, or 0 before the first
	ticks, timed int64
}

func (m *rateMeter) observe(p *tsmux.Packet) {
	pcr, ok := p.PCR()
	if !ok || p.Damaged() || m.since > 0 && p.PID() != m.pid {
		m.since += min(m.since, 1)
		return
	}
	if step := pcr.Sub(m.last); m.since > 0 && !p.Discontinuity() && step > 0 && step <= tsmux.PCRHz {
		m.ticks, m.timed = m.ticks+int64(step), m.timed+m.since
	}
	m.pid, m.last, m.since = p.PID(), pcr, 1
}

func (m *rateMeter) bitrate() int64 {
	return int64(float64(m.timed) * tsmux.PacketBits * tsmux.PCRHz / float64(max(m.ticks, 1)))
}
