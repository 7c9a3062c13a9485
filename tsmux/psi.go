package tsmux

import (
	"encoding/binary"
	"slices"

	"github.com/oddci/oddci/internal/field"
)

// PAT lists a stream's programs.
type PAT struct {
	TransportStreamID uint16
	Version           uint8
	Programs          []Program
}

// Program says where a program's PMT is. Number 0 points to the NIT instead.
type Program struct {
	Number uint16
	PID    PID
}

// Sections encodes the table.
func (t PAT) Sections() ([]Section, error) {
	e := tableEncoder{name: "PAT"}
	for _, program := range t.Programs {
		e.add(appendPID(binary.BigEndian.AppendUint16(nil, program.Number), program.PID))
	}
	return e.sections(SectionHeader{TableID: TablePAT, Extension: t.TransportStreamID, Version: t.Version}, nil, false)
}

// ParsePAT decodes one section of a PAT. The extension is the transport stream id.
//
//	{program_number:16 reserved:3 PID:13}
func ParsePAT(s Section) (PAT, error) {
	r, err := openTable(s, TablePAT, "PAT")
	if err != nil {
		return PAT{}, err
	}
	t := PAT{TransportStreamID: s.Extension(), Version: s.Version()}
	for r.Len() > 0 {
		t.Programs = append(t.Programs, Program{Number: r.U16(), PID: readPID(r)})
	}
	return t, closeTable(r, "PAT")
}

// The stream types of data services.
const (
	StreamTypeAIT      = 0x05 // private sections in general
	StreamTypeCarousel = 0x0B
	StreamTypeEvents   = 0x0C
	StreamTypeDSMCC    = 0x0D // any DSM-CC sections
)

// PMT lists the components of one program.
type PMT struct {
	Program     uint16
	Version     uint8
	PCRPID      PID // PIDNull if the program has no clock
	Descriptors Descriptors
	Components  []Component
}

func (t PMT) hasCarousel(id uint32) bool {
	return slices.ContainsFunc(t.Components, func(c Component) bool {
		own, ok := c.CarouselID()
		return ok && own == id
	})
}

// Component is an elementary stream of a program.
type Component struct {
	Type        uint8
	PID         PID
	Descriptors Descriptors
}

// Tag returns the component tag, by which applications and carousels name the stream.
func (c Component) Tag() (uint8, bool) {
	if data, _ := c.Descriptors.Find(TagStreamIdentifier); len(data) > 0 {
		return data[0], true
	}
	return 0, false
}

// CarouselID returns the id of the object carousel that starts on the stream.
func (c Component) CarouselID() (uint32, bool) {
	data, _ := c.Descriptors.Find(TagCarouselIdentifier)
	identifier := field.NewReader(data)
	id := identifier.U32()
	return id, !identifier.Short()
}

// Sections encodes the table, which always is a single section.
func (t PMT) Sections() ([]Section, error) {
	e := tableEncoder{name: "PMT"}
	body := e.appendDescriptors(appendPID(nil, t.PCRPID), reservedLoop, t.Descriptors)
	for _, component := range t.Components {
		body = e.appendDescriptors(appendPID(append(body, component.Type), component.PID), reservedLoop, component.Descriptors)
	}
	e.add(body)
	return e.sections(SectionHeader{TableID: TablePMT, Extension: t.Program, Version: t.Version}, nil, false)
}

// ParsePMT decodes a PMT. The extension is the program number.
//
//	reserved:3 PCR_PID:13 descriptors<12> {stream_type:8 reserved:3 PID:13 descriptors<12>}
func ParsePMT(s Section) (PMT, error) {
	r, err := openTable(s, TablePMT, "PMT")
	if err != nil {
		return PMT{}, err
	}
	t := PMT{Program: s.Extension(), Version: s.Version(), PCRPID: readPID(r), Descriptors: readDescriptors(r)}
	for r.Len() > 0 {
		t.Components = append(t.Components, Component{Type: r.U8(), PID: readPID(r), Descriptors: readDescriptors(r)})
	}
	return t, closeTable(r, "PMT")
}
