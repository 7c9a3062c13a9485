package tr101290

import (
	"time"

	"github.com/oddci/oddci/tsmux"
)

// These are the parts of the reference decoder (ISO/IEC 13818-1, 2.4.2) that do not depend on a
// codec's profile and level: the system's transport buffer, and the time from arrival to decoding.

const (
	systemBufferBytes = 512
	systemByteTime    = 8 * time.Microsecond // the buffer drains at 1 Mbit/s
	emptyLimit        = time.Second

	delayLimit = time.Second
	// MPEG-4, AVC, HEVC and VVC streams may wait longer.
	longDelayLimit = 10 * time.Second
)

var mayWaitLong = map[uint8]bool{0x10: true, 0x11: true, 0x1B: true, 0x24: true, 0x33: true}

// systemBuffer is TBsys, which takes the PAT, the CAT and one program's PMT.
type systemBuffer struct{ filledAt, emptyAt time.Duration }

func (m *Monitor) fillSystemBuffers(pid tsmux.PID) {
	if m.now == 0 {
		return // without a clock, nothing drains
	}
	const packetTime, capacity = tsmux.PacketSize * systemByteTime, systemBufferBytes * systemByteTime
	for _, w := range m.watched {
		if pid > tsmux.PIDCAT && pid != w.PID {
			continue
		}
		b := &w.buffer
		// A packet's bytes drain while it arrives, which takes as long as the packet before it did.
		start := m.now - min(m.packetTime, packetTime)
		if b.emptyAt <= start {
			b.filledAt, b.emptyAt = start, start
		}
		b.emptyAt += packetTime
		if b.emptyAt-m.now > capacity {
			b.emptyAt = m.now + capacity
			m.overflow.Add(w.PID, m.now)
		}
		if m.now-b.filledAt > emptyLimit {
			m.neverEmpty.Add(w.PID, m.now)
		}
	}
}

// measureDelay compares the arrival of an audio or video PES packet with its decoding time.
//
//	start_code:24 stream_id:8 length:16 flags:8 has_PTS:1 has_DTS:1 flags:6 header_length:8 PTS:40 DTS:40
func (m *Monitor) measureDelay(p *tsmux.Packet) {
	const firstAudioID, lastVideoID = 0xC0, 0xEF
	w, pes := &m.pids[p.PID()], p.Payload()
	clock := m.pids[w.clock].pcr
	if pes[3] < firstAudioID || pes[3] > lastVideoID || !w.continuous || clock == nil || !clock.gaps.Seen() || m.now == 0 {
		return
	}
	stamp := pes[9:]
	if pes[7]&0x40 != 0 {
		stamp = pes[14:]
	}
	limit := delayLimit
	if mayWaitLong[w.streamType] {
		limit = longDelayLimit
	}
	m.delays++
	switch delay := decodingTime(stamp).Sub(clock.last).Duration() - (m.now - clock.gaps.Last()); {
	case delay < 0:
		m.underflow.Add(p.PID(), m.now)
	case delay > limit:
		m.delayed.Add(p.PID(), m.now)
	}
}

// decodingTime reads a timestamp of 90 kHz: prefix:4 time:3 '1' time:15 '1' time:15 '1'.
func decodingTime(f []byte) tsmux.PCR {
	return 300 * tsmux.PCR(int64(f[0]>>1&7)<<30|int64(f[1])<<22|int64(f[2]>>1)<<15|int64(f[3])<<7|int64(f[4]>>1))
}

func (m *Monitor) checkBuffers() (level, empty, delay Check) {
	level = m.overflow.Check("3.3", "Buffer", "packets overflow the system buffer").failWith(m.underflow, "PES packets arrive after their decoding time")
	level.Measured += float64(m.underflow.count)
	empty = m.neverEmpty.Check("3.9", "Empty buffer", "packets after the system buffer was due to be empty")
	delay = m.delayed.Check("3.10", "Data delay", "PES packets arrive too early")
	if m.delays == 0 {
		delay.Status, delay.Detail = Unchecked, "no timed audio or video"
	}
	if m.now == 0 {
		level.Status, level.Detail = Unchecked, "the stream has no clock"
		empty.Status, empty.Detail = level.Status, level.Detail
	}
	return level, empty, delay
}
