package tsmux

import (
	"cmp"
	"fmt"
	"sync/atomic"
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
	rate      atomic.Int64
	next      atomic.Pointer[MuxConfig] // takes effect at the next packet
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
	m := &Mux{scheduler: newScheduler(muxBacklog), pcrDue: never}
	if err := m.Set(c); err != nil {
		return nil, err
	}
	m.apply(m.next.Swap(nil))
	return m, nil
}

// Validate returns a [*RateError] if the streams exceed the rate, and any other error that [NewMux] would.
func (c MuxConfig) Validate() error {
	if err := validateStreams(c.Streams); err != nil {
		return err
	}
	switch rate := cmp.Or(c.Rate, c.MinRate()); {
	case rate <= 0 || rate > MaxRate:
		return fmt.Errorf("a multiplex cannot run at %d bit/s: give 1 to %d", rate, int64(MaxRate))
	case rate < c.MinRate():
		return &RateError{Needed: c.MinRate(), Available: rate}
	}
	return nil
}

// Set replaces the configuration between two packets, and may be called from any goroutine.
// A stream that keeps its PID goes on undisturbed, and so does the clock.
func (m *Mux) Set(c MuxConfig) error {
	if err := c.Validate(); err != nil {
		return err
	}
	c.Rate = cmp.Or(c.Rate, c.MinRate())
	m.rate.Store(c.Rate)
	m.next.Store(&c)
	return nil
}

func (m *Mux) apply(c *MuxConfig) {
	m.scheduler.set(c.Streams, m.now)
	if m.slot.denominator != c.Rate {
		m.slot, m.pcrSlot = packetStepper(c.Rate), newStepper(PacketBits*PCRHz, c.Rate)
	}
	m.pcrPID = c.PCRPID
	if !c.hasClock() {
		m.pcrDue = never
	} else if m.pcrDue == never {
		// The opening tables announce the clock's PID before it is used.
		m.pcrDue = m.now + min(pcrInterval, 2*time.Duration(m.slot.whole))
	}
}

// Rate returns the stream's bit/s.
func (m *Mux) Rate() int64 { return m.rate.Load() }

// Now returns the stream time of the next packet.
func (m *Mux) Now() time.Duration { return m.now }

// PacketSize returns 188.
func (m *Mux) PacketSize() int { return PacketSize }

// Next writes the next packet into p.
func (m *Mux) Next(p *Packet) {
	if m.next.Load() != nil {
		m.apply(m.next.Swap(nil))
	}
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
