package tsio

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// An RTP header is
//
//	version:2 padding:1 extension:1 contributors:4 marker:1 type:7
//	sequence:16 timestamp:32 source:32 {contributor:32} [id:16 words:16 {word:32}]
const (
	rtpHeaderSize = 12
	rtpVersion    = 2
	rtpPadding    = 0x20
	rtpExtension  = 0x10
	rtpTypeMP2T   = 33
)

type rtpWriter struct {
	sequence       uint16
	source, offset uint32
	start          time.Time
	datagram       []byte
}

func newRTPWriter() *rtpWriter {
	return &rtpWriter{sequence: uint16(rand.Uint32()), source: rand.Uint32(), offset: rand.Uint32(), start: time.Now()}
}

// wrap returns a datagram that is valid until the next call.
func (w *rtpWriter) wrap(packets []byte) []byte {
	w.sequence++
	ticks := time.Since(w.start).Microseconds() * 9 / 100
	b := binary.BigEndian.AppendUint16(append(w.datagram[:0], rtpVersion<<6, rtpTypeMP2T), w.sequence)
	b = binary.BigEndian.AppendUint32(b, w.offset+uint32(ticks))
	w.datagram = append(binary.BigEndian.AppendUint32(b, w.source), packets...)
	return w.datagram
}

func rtpSequence(datagram []byte) uint16 { return binary.BigEndian.Uint16(datagram[2:]) }

func rtpStamp(datagram []byte) uint32 { return binary.BigEndian.Uint32(datagram[4:]) }

func rtpSource(datagram []byte) uint32 { return binary.BigEndian.Uint32(datagram[8:]) }

// isWholePackets tells RTP from a plain datagram that starts inside a packet, as ffmpeg's do by default.
func isWholePackets(payload []byte) bool {
	return payload[0] == tsmux.SyncByte && (len(payload)%tsmux.PacketSize == 0 || len(payload)%204 == 0)
}

func rtpPayload(datagram []byte) ([]byte, bool) {
	if len(datagram) < rtpHeaderSize || datagram[0]>>6 != rtpVersion {
		return nil, false
	}
	start, end := rtpHeaderSize+4*int(datagram[0]&0x0F), len(datagram)
	if datagram[0]&rtpExtension != 0 {
		if start+4 > end {
			return nil, false
		}
		start += 4 + 4*int(binary.BigEndian.Uint16(datagram[start+2:]))
	}
	if datagram[0]&rtpPadding != 0 {
		end -= int(datagram[end-1])
	}
	if start >= end {
		return nil, false
	}
	return datagram[start:end], true
}
