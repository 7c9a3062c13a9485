package tsmux

import (
	"encoding/binary"
	"fmt"
)

const (
	// PacketSize is the length of a packet without any prefix or trailer.
	PacketSize = 188
	// PacketBits is what one packet adds to a bit rate.
	PacketBits = 8 * PacketSize
	// SyncByte opens every packet.
	SyncByte = 0x47

	headerSize  = 4
	payloadSize = PacketSize - headerSize
	stuffing    = 0xFF

	flagUnitStart     = 0x40
	flagAdaptation    = 0x20
	flagPayload       = 0x10
	flagDiscontinuity = 0x80
	flagPCR           = 0x10
)

// PID is a 13-bit packet identifier.
type PID uint16

// The PIDs that the standards fix.
const (
	PIDPAT  PID = 0x0000
	PIDCAT  PID = 0x0001
	PIDNIT  PID = 0x0010
	PIDSDT  PID = 0x0011
	PIDNull PID = 0x1FFF

	// FirstFreePID is the lowest PID that DVB leaves to services.
	FirstFreePID PID = 0x0020

	pidCount = int(PIDNull) + 1
)

func (p PID) String() string { return fmt.Sprintf("0x%04X", uint16(p)) }

// Packet is one transport packet. Convert a slice with (*Packet)(b).
//
//	sync:8 error:1 unit_start:1 priority:1 PID:13
//	scrambling:2 has_adaptation:1 has_payload:1 counter:4
//	[length:8 flags:8 PCR:48 ...] payload
type Packet [PacketSize]byte

var nullPacket = func() (p Packet) {
	p.setHeader(PIDNull, flagPayload)
	stuff(p[headerSize:])
	return p
}()

// PID returns the packet's identifier.
func (p *Packet) PID() PID { return PID(binary.BigEndian.Uint16(p[1:])) & PIDNull }

// Damaged reports whether a demodulator marked the packet as uncorrectable.
func (p *Packet) Damaged() bool { return p[1]&0x80 != 0 }

// UnitStart reports whether a section or a PES packet starts in the payload.
func (p *Packet) UnitStart() bool { return p[1]&flagUnitStart != 0 }

// Scrambled reports whether the payload is encrypted.
func (p *Packet) Scrambled() bool { return p[3]&0xC0 != 0 }

// HasPayload reports whether the packet advances its PID's continuity counter.
func (p *Packet) HasPayload() bool { return p[3]&flagPayload != 0 }

// Counter returns the continuity counter.
func (p *Packet) Counter() uint8 { return p[3] & 0x0F }

// SetCounter sets the continuity counter to the low four bits of counter.
func (p *Packet) SetCounter(counter uint8) { p[3] = p[3]&0xF0 | counter&0x0F }

// SetNull makes p a null packet.
func (p *Packet) SetNull() { *p = nullPacket }

// Payload returns what follows the header and the adaptation field.
func (p *Packet) Payload() []byte {
	start := headerSize
	if p[3]&flagAdaptation != 0 {
		start += 1 + int(p[4])
	}
	if !p.HasPayload() || start >= PacketSize {
		return nil
	}
	return p[start:]
}

// Discontinuity reports whether the packet announces a jump of its counter
// and, on a PCR PID, of the clock.
func (p *Packet) Discontinuity() bool { return p.hasField(flagDiscontinuity, 1) }

// PCR returns the packet's clock reference, if it has one.
func (p *Packet) PCR() (PCR, bool) {
	if !p.hasField(flagPCR, 7) {
		return 0, false
	}
	field := binary.BigEndian.Uint64(p[4:]) & (1<<48 - 1)
	return PCR(field>>15*300 + field&0x1FF), true
}

// SetPCR replaces the clock reference of a packet that has one.
func (p *Packet) SetPCR(pcr PCR) {
	if !p.hasField(flagPCR, 7) {
		return
	}
	ticks := uint64(pcr.Add(0))
	binary.BigEndian.PutUint64(p[4:], uint64(p[4])<<56|uint64(p[5])<<48|ticks/300<<15|0x3F<<9|ticks%300)
}

func (p *Packet) hasField(flag, length byte) bool {
	return p[3]&flagAdaptation != 0 && p[4] >= length && p[5]&flag != 0
}

func (p *Packet) setHeader(pid PID, control byte) {
	p[0], p[1], p[2], p[3] = SyncByte, byte(pid>>8), byte(pid), control
}

// setClockOnly makes p a packet that holds nothing but a PCR.
func (p *Packet) setClockOnly(pid PID, counter uint8, pcr PCR) {
	p.SetNull()
	p.setHeader(pid, flagAdaptation|counter&0x0F)
	p[4], p[5] = payloadSize-1, flagPCR
	p.SetPCR(pcr)
}

func stuff(b []byte) {
	for i := range b {
		b[i] = stuffing
	}
}
