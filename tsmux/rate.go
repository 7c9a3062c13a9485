package tsmux

// RateMeter measures a stream's mean rate by the first PID that carries PCRs,
// and leaves out the clock's jumps. The zero value is ready to use.
type RateMeter struct {
	meter pcrMeter
	pace  pace
}

// Feed takes the stream's next packet.
func (m *RateMeter) Feed(p *Packet) {
	if step, _ := m.meter.observe(p); step.known() {
		m.pace = pace{m.pace.ticks + step.ticks, m.pace.packets + step.packets}
	}
}

// Bitrate returns the bit/s of 188-byte packets, or 0 before two PCRs have come.
func (m *RateMeter) Bitrate() int64 { return m.pace.bitrate(1) }
