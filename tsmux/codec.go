package tsmux

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/oddci/oddci/internal/field"
)

const (
	maxTableBody = maxTableSectionSize - SectionOverhead
	maxSections  = 256
	reservedLoop = 0xF // the four bits ahead of most loop lengths
)

// openTable returns a reader of a copy of the body, so that parsed tables outlive the section.
func openTable(s Section, tableID uint8, name string) (*field.Reader, error) {
	if !s.Long() || s.TableID() != tableID {
		return nil, fmt.Errorf("a section of table 0x%02X is not a valid %s", s.TableID(), name)
	}
	return field.NewReader(bytes.Clone(s.Body())), nil
}

func closeTable(r *field.Reader, name string) error {
	if r.Short() {
		return fmt.Errorf("a length in the %s runs past the end of its loop or section", name)
	}
	return nil
}

func readPID(r *field.Reader) PID { return PID(r.U16()) & PIDNull }

func loopLength(r *field.Reader) uint32 { return uint32(r.U16() & 0x0FFF) }

func readDescriptors(r *field.Reader) (ds Descriptors) {
	loop := r.Bytes(loopLength(r))
	unread := len(loop)
	for tag, data := range field.Descriptors(loop) {
		ds, unread = append(ds, Descriptor{Tag: tag, Data: data}), unread-2-len(data)
	}
	if unread > 0 {
		r.Fail()
	}
	return ds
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
