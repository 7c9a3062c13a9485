package tsmux

import "bytes"

const (
	pesHeaderSize      = 9
	timestampFieldSize = 5
)

var pesStartCode = []byte{0, 0, 1}

// HasPTS reports whether a PES packet with a presentation time starts in p.
func (p *Packet) HasPTS() bool { return len(p.timestamps()) > 0 }

// timestamps returns the PTS field and any DTS field, in place.
//
//	start_code:24 stream_id:8 length:16 '10' flags:6 has_PTS:1 has_DTS:1 flags:6 header_length:8 PTS DTS
func (p *Packet) timestamps() []byte {
	if !p.UnitStart() || p.Scrambled() {
		return nil
	}
	pes := p.Payload()
	if len(pes) < pesHeaderSize || !bytes.HasPrefix(pes, pesStartCode) || pes[6]>>6 != 2 || pes[7]&0x80 == 0 {
		return nil
	}
	switch pes[3] {
	case 0xBC, 0xBE, 0xBF, 0xF0, 0xF1, 0xF2, 0xF8, 0xFF: // stream ids without that header
		return nil
	}
	end := pesHeaderSize + timestampFieldSize*int(1+pes[7]>>6&1)
	if end > len(pes) {
		return nil
	}
	return pes[pesHeaderSize:end]
}

// readTimestamp returns the ticks of 90 kHz in a field: prefix:4 time:3 '1' time:15 '1' time:15 '1'.
func readTimestamp(f []byte) uint64 {
	return uint64(f[0]>>1&7)<<30 | uint64(f[1])<<22 | uint64(f[2]>>1)<<15 | uint64(f[3])<<7 | uint64(f[4]>>1)
}

func shiftTimestamp(f []byte, ticks uint64) {
	t := readTimestamp(f) + ticks
	f[0], f[1], f[2], f[3], f[4] = f[0]&0xF1|byte(t>>29)&0x0E, byte(t>>22), byte(t>>14)|1, byte(t>>7), byte(t<<1)|1
}
