package tsmux

import (
	"fmt"
	"time"
)

// Repetition intervals that keep well within TR 101 290 and the platforms' rules.
const (
	PATInterval = 100 * time.Millisecond
	PMTInterval = 100 * time.Millisecond
	SDTInterval = 500 * time.Millisecond
	NITInterval = time.Second
	AITInterval = 500 * time.Millisecond

	pcrInterval = 30 * time.Millisecond
	// A PCR waits for the next slot, and must still come within 40 ms.
	maxSlot = 10 * time.Millisecond
	// Just enough for sources to catch up on the slots that tables take.
	muxBacklog = 250 * time.Millisecond
)

// MuxConfig describes a constant-rate stream.
type MuxConfig struct {
	// Rate is the whole stream's bit/s. Zero means [MuxConfig.MinRate].
	Rate int64
	// PCRPID carries the clock, in packets without payload. It may be a
	// stream's PID. Zero and PIDNull mean no clock.
	PCRPID PID
	// Streams lists the PIDs. Tables that are due together go in this order.
	Streams []Stream
}

func (c MuxConfig) hasClock() bool { return c.PCRPID != 0 && c.PCRPID < PIDNull }

// MinRate returns the lowest rate that carries every stream in full.
func (c MuxConfig) MinRate() int64 {
	var rate int64
	for _, stream := range c.Streams {
		rate += stream.Bitrate()
	}
	if c.hasClock() {
		rate = max(rate+rateOf(1, pcrInterval), rateOf(1, maxSlot))
	}
	return rate
}

// RateError reports streams that do not fit, in bit/s.
type RateError struct{ Needed, Available int64 }

func (e *RateError) Error() string {
	return fmt.Sprintf("%d bit/s are needed and %d bit/s are available", e.Needed, e.Available)
}

// Mux makes an endless constant-rate stream, as fast as it is read. Packet n
// leaves at exactly n × 1504 / rate seconds of stream time, and PCRs say so.
type Mux struct {
	rate      int64
	scheduler *scheduler
	now       time.Duration
	slot      stepper

	pcrPID    PID
	pcrDue    time.Duration
	pcr       PCR
	pcrSlot   stepper
	cutPacket Packet // the packet that the last Read cut
	unread    []byte
}

// NewMux returns a multiplexer, or a [*RateError] if the streams exceed the rate.
func NewMux(c MuxConfig) (*Mux, error) {
	scheduler, err := newScheduler(c.Streams, muxBacklog)
	if err != nil {
		return nil, err
	}
	if c.Rate == 0 {
		c.Rate = c.MinRate()
	}
	if c.Rate <= 0 || c.Rate > MaxRate {
		return nil, fmt.Errorf("a multiplex cannot run at %d bit/s: give 1 to %d", c.Rate, int64(MaxRate))
	}
	if c.Rate < c.MinRate() {
		return nil, &RateError{Needed: c.MinRate(), Available: c.Rate}
	}
	m := &Mux{
		rate: c.Rate, scheduler: scheduler, slot: packetStepper(c.Rate),
		pcrPID: c.PCRPID, pcrDue: never, pcrSlot: newStepper(PacketBits*PCRHz, c.Rate),
	}
	if c.hasClock() {
		// The opening tables announce the clock's PID before it is used.
		m.pcrDue = min(pcrInterval, 2*time.Duration(m.slot.whole))
	}
	return m, nil
}

// Rate returns the stream's bit/s.
func (m *Mux) Rate() int64 { return m.rate }

// Now returns the stream time of the next packet.
func (m *Mux) Now() time.Duration { return m.now }

// PacketSize returns 188.
func (m *Mux) PacketSize() int { return PacketSize }

// Next writes the next packet into p.
func (m *Mux) Next(p *Packet) {
	if m.now >= m.pcrDue {
		m.pcrDue += pcrInterval
		var counter uint8
		if shared := m.scheduler.stream(m.pcrPID); shared != nil {
			counter = shared.packer.counter - 1
		}
		p.setClockOnly(m.pcrPID, counter, m.pcr)
	} else {
		sender := m.scheduler.fill(p, m.now, false)
		if sender == nil {
			p.SetNull()
		}
	}
	m.now += time.Duration(m.slot.next())
	m.pcr += PCR(m.pcrSlot.next())
}

// Read fills all of b and never fails. Given a multiple of 188 bytes, it yields whole packets.
func (m *Mux) Read(b []byte) (int, error) {
	n := copy(b, m.unread)
	m.unread = m.unread[n:]
	for ; n+PacketSize <= len(b); n += PacketSize {
		m.Next((*Packet)(b[n:]))
	}
	if n < len(b) {
		m.Next(&m.cutPacket)
		m.unread = m.cutPacket[copy(b[n:], m.cutPacket[:]):]
	}
	return len(b), nil
}
