package tsmux

import (
	"errors"
	"io"
)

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

// PeakRate reads a stream to its end, and returns the bit/s of its busiest tenth of a second
// without null packets. Remultiplexed at that rate, no packet is delayed by more.
func PeakRate(input io.Reader) (int64, error) {
	const window PCR = PCRHz / 10
	var peak int64
	var times []PCR // of the packets within the window
	replay := NewReplay(input, ReplayConfig{})
	for {
		p, err := replay.Next()
		switch {
		case errors.Is(err, io.EOF):
			return packetRate{window, peak}.bitrate(1), nil
		case err != nil:
			return 0, err
		case !replay.clocked():
			return 0, ErrNoClock
		case p.PID() == PIDNull:
			continue
		}
		times = append(times, replay.now)
		for replay.now-times[0] >= window {
			times = times[1:]
		}
		peak = max(peak, int64(len(times)))
	}
}
