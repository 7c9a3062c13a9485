package tsmux

// splice restamps each pass over a recording so that it continues the pass before.
type splice struct {
	pids [pidCount]splicedPID
	// The recording's first PCR, and the packets up to and including it.
	firstPCR PCR
	leadIn   int64
	sawPCR   bool
	shift    PCR
}

type splicedPID struct {
	sent, inPass   bool
	counter, shift uint8
}

// startOver begins a new pass, whose first PCR continues from the last pass's at the same rate.
func (s *splice) startOver(meter pcrMeter, rate packetRate) {
	for i := range s.pids {
		s.pids[i].inPass = false
	}
	s.shift = meter.last.Add(rate.timeOf(meter.since+s.leadIn) - s.firstPCR)
}

// restampFrame restamps the packet p inside frame, and keeps a trailer's parity valid.
func (s *splice) restampFrame(p *Packet, frame []byte) {
	if len(frame) == sizeWithTrailer {
		original := [sizeWithTrailer]byte(frame)
		defer updateTrailer(frame, &original)
	}
	s.restamp(p)
}

func (s *splice) restamp(p *Packet) {
	pcr, hasPCR := p.PCR()
	if !s.sawPCR {
		s.leadIn++
		s.firstPCR, s.sawPCR = pcr, hasPCR
	}
	if p.PID() == PIDNull || p.Damaged() {
		return
	}
	pid := &s.pids[p.PID()]
	if pid.sent && !pid.inPass {
		pid.shift = pid.counter + bit(p.HasPayload()) - p.Counter()
	}
	p.SetCounter(p.Counter() + pid.shift)
	pid.sent, pid.inPass, pid.counter = true, true, p.Counter()
	if s.shift != 0 {
		p.SetPCR(pcr + s.shift)
		for stamps := p.timestamps(); len(stamps) > 0; stamps = stamps[timestampFieldSize:] {
			shiftTimestamp(stamps, uint64(s.shift/300))
		}
	}
}
