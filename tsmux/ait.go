package tsmux

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The registered application types of the common platforms.
const (
	AppTypeDVBJ     = 0x0001
	AppTypeGingaNCL = 0x0009
	AppTypeHbbTV    = 0x0010
)

// The descriptor tags of the AIT.
const (
	TagApplication       = 0x00
	TagApplicationName   = 0x01
	TagTransportProtocol = 0x02
	TagDVBJApplication   = 0x03
	TagDVBJLocation      = 0x04
	TagNCLApplication    = 0x06
	TagNCLLocation       = 0x07
	TagSimpleLocation    = 0x15
	TagApplicationUsage  = 0x16
	TagSimpleBoundary    = 0x17
)

// Control tells a receiver what to do with an application.
type Control uint8

// The control codes.
const (
	ControlAutostart Control = iota + 1
	ControlPresent
	ControlDestroy
	ControlKill
	ControlPrefetch
	ControlRemote
	ControlDisabled
	ControlPlaybackAutostart
)

var controlNames = [...]string{"AUTOSTART", "PRESENT", "DESTROY", "KILL", "PREFETCH", "REMOTE", "DISABLED", "PLAYBACK_AUTOSTART"}

func (c Control) String() string {
	if c == 0 || int(c) > len(controlNames) {
		return fmt.Sprintf("0x%02X", uint8(c))
	}
	return controlNames[c-1]
}

// ParseControl reads a control code's name, in any case, or its number.
func ParseControl(text string) (Control, error) {
	for i, name := range controlNames {
		if strings.EqualFold(strings.ReplaceAll(text, "-", "_"), name) {
			return Control(i + 1), nil
		}
	}
	if code, err := strconv.ParseUint(text, 0, 8); err == nil && code > 0 {
		return Control(code), nil
	}
	return 0, fmt.Errorf("want one of %s, or a number from 1 to 255", strings.ToLower(strings.Join(controlNames[:], ", ")))
}

// AIT lists a program's applications of one type.
type AIT struct {
	Type         uint16 // 15 bits
	Test         bool   // ordinary receivers skip such a table
	Version      uint8
	Descriptors  Descriptors // common to all applications
	Applications []Application
}

// Application is an entry of the AIT.
type Application struct {
	OrgID       uint32
	ID          uint16
	Control     Control
	Descriptors Descriptors
}

// Sections encodes the table.
func (t AIT) Sections() ([]Section, error) {
	e := tableEncoder{name: "AIT"}
	for _, app := range t.Applications {
		entry := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint32(nil, app.OrgID), app.ID)
		e.add(e.appendDescriptors(append(entry, byte(app.Control)), reservedLoop, app.Descriptors))
	}
	head := e.appendDescriptors(nil, reservedLoop, t.Descriptors)
	return e.sections(SectionHeader{TableID: TableAIT, Private: true, Extension: t.extension(), Version: t.Version}, head, true)
}

// WithVersion encodes the table with another version, as [TableVersions.Encode] asks.
func (t AIT) WithVersion(version uint8) ([]Section, error) {
	t.Version = version
	return t.Sections()
}

func (t AIT) extension() uint16 { return uint16(bit(t.Test))<<15 | t.Type&0x7FFF }

// ParseAIT decodes one section of an AIT. The extension is test:1 type:15.
//
//	descriptors<12> applications<12>{org_id:32 id:16 control:8 descriptors<12>}
func ParseAIT(s Section) (AIT, error) {
	r, err := openTable(s, TableAIT, "AIT")
	if err != nil {
		return AIT{}, err
	}
	t := AIT{Type: s.Extension() & 0x7FFF, Test: s.Extension()>>15 != 0, Version: s.Version(), Descriptors: readDescriptors(r)}
	r.Limit(loopLength(r))
	for r.Len() > 0 {
		t.Applications = append(t.Applications, Application{
			OrgID: r.U32(), ID: r.U16(), Control: Control(r.U8()), Descriptors: readDescriptors(r),
		})
	}
	return t, closeTable(r, "AIT")
}

// JoinAIT decodes all the sections of one AIT. Common descriptors that several repeat count once.
func JoinAIT(sections []Section) (AIT, error) {
	var whole AIT
	for _, section := range sections {
		part, err := ParseAIT(section)
		if err != nil {
			return whole, err
		}
		common := slices.DeleteFunc(part.Descriptors, func(d Descriptor) bool {
			return slices.ContainsFunc(whole.Descriptors, func(known Descriptor) bool { return known.Tag == d.Tag && bytes.Equal(known.Data, d.Data) })
		})
		part.Descriptors, part.Applications = slices.Concat(whole.Descriptors, common), slices.Concat(whole.Applications, part.Applications)
		whole = part
	}
	return whole, nil
}

// SplitAITs decodes sections of several types, where those of one type are adjacent.
func SplitAITs(sections []Section) (tables []AIT, err error) {
	for len(sections) > 0 {
		end := 1
		for end < len(sections) && sections[end].Extension() == sections[0].Extension() {
			end++
		}
		table, err := JoinAIT(sections[:end])
		if err != nil {
			return tables, err
		}
		tables, sections = append(tables, table), sections[end:]
	}
	return tables, nil
}
