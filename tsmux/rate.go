package tsmux

// RateMeter measures a stream's mean rate by the first PID that carries PCRs,
// and leaves out the clock's jumps. The zero value is ready to use.
type RateMeter struct {
	meter pcrMeter
	rate  packetRate
}

// Feed takes the stream's next packet.
func (m *RateMeter) Feed(p *Packet) {
	if step, _ := m.meter.observe(p); step.known() {
		m.rate = packetRate{m.rate.ticks + step.ticks, m.rate.packets + step.packets}
	}
}

// Bitrate returns the bit/s of 188-byte packets, or 0 before two PCRs have come.
func (m *RateMeter) Bitrate() int64 { return m.rate.bitrate(1) }
