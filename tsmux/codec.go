package tsmux

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

const (
	maxTableBody = maxTableSectionSize - SectionOverhead
	maxSections  = 256
	reservedLoop = 0xF // the four bits ahead of most loop lengths
)

// cursor reads fields. Past the end it yields zeros and remembers that it fell short.
type cursor struct {
	rest  []byte
	short bool
}

// openTable returns a cursor on a copy of the body, so that parsed tables outlive the section.
func openTable(s Section, tableID uint8, name string) (*cursor, error) {
	if !s.Long() || s.TableID() != tableID {
		return nil, fmt.Errorf("a section of table 0x%02X is no %s", s.TableID(), name)
	}
	return &cursor{rest: bytes.Clone(s.Body())}, nil
}

func (c *cursor) more() bool { return len(c.rest) > 0 }

func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		c.rest, c.short = nil, true
		return make([]byte, min(n, 4))
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) uint8() uint8    { return c.take(1)[0] }
func (c *cursor) uint16() uint16  { return binary.BigEndian.Uint16(c.take(2)) }
func (c *cursor) uint32() uint32  { return binary.BigEndian.Uint32(c.take(4)) }
func (c *cursor) pid() PID        { return PID(c.uint16()) & PIDNull }
func (c *cursor) counted() []byte { return c.take(int(c.uint8())) }
func (c *cursor) loop() []byte    { return c.take(int(c.uint16() & 0x0FFF)) }

// enterLoop confines the cursor to the loop that starts here.
func (c *cursor) enterLoop() { c.rest = c.loop() }

func (c *cursor) descriptors() Descriptors {
	ds, err := parseDescriptors(c.loop())
	c.short = c.short || err != nil
	return ds
}

func (c *cursor) close(name string) error {
	if c.short {
		return fmt.Errorf("a length in the %s runs past the end of its loop or section", name)
	}
	return nil
}

// tableEncoder builds a table from entries, and remembers the first error.
type tableEncoder struct {
	name    string
	entries [][]byte
	err     error
}

func (e *tableEncoder) add(entry []byte) { e.entries = append(e.entries, entry) }

func appendPID(dst []byte, pid PID) []byte {
	return binary.BigEndian.AppendUint16(dst, 0xE000|uint16(pid))
}

func appendLoop(dst []byte, flags uint8, loop []byte) []byte {
	return append(binary.BigEndian.AppendUint16(dst, uint16(flags)<<12|uint16(len(loop))), loop...)
}

func (e *tableEncoder) appendDescriptors(dst []byte, flags uint8, ds Descriptors) []byte {
	var loop []byte
	for _, d := range ds {
		if len(d.Data) > 0xFF && e.err == nil {
			e.err = fmt.Errorf("descriptor 0x%02X of the %s has %d bytes and the limit is 255: shorten its text", d.Tag, e.name, len(d.Data))
		}
		loop = append(append(loop, d.Tag, byte(len(d.Data))), d.Data...)
	}
	return appendLoop(dst, flags, loop)
}

// sections splits the entries over as few sections as hold them. Each body is
// head and then its entries, which a length precedes if counted is set.
func (e *tableEncoder) sections(h SectionHeader, head []byte, counted bool) ([]Section, error) {
	if e.err != nil {
		return nil, e.err
	}
	room := maxTableBody - len(head)
	if counted {
		room -= 2
	}
	loops := [][]byte{nil}
	for _, entry := range e.entries {
		if len(loops[len(loops)-1])+len(entry) > room {
			loops = append(loops, nil)
		}
		loops[len(loops)-1] = append(loops[len(loops)-1], entry...)
	}
	if len(loops) > maxSections {
		return nil, fmt.Errorf("the %s needs %d sections and the limit is %d", e.name, len(loops), maxSections)
	}
	sections := make([]Section, len(loops))
	for i, loop := range loops {
		if len(loop) > room {
			return nil, fmt.Errorf("the %s needs a section of %d bytes and the limit is %d", e.name, maxTableSectionSize-room+len(loop), maxTableSectionSize)
		}
		if counted {
			loop = appendLoop(nil, reservedLoop, loop)
		}
		h.Number, h.Last = uint8(i), uint8(len(loops)-1)
		sections[i] = AppendSection(nil, h, head, loop)
	}
	return sections, nil
}
