package tsmux

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/oddci/oddci/internal/field"
)

// AITPolicy says what becomes of the applications that a program already has.
type AITPolicy uint8

const (
	// AITRefuse fails with [ErrExistingAIT].
	AITRefuse AITPolicy = iota
	// AITMerge keeps them. The new applications join an AIT of their own type,
	// or else get a PID of their own.
	AITMerge
	// AITReplace takes them off the air.
	AITReplace
)

// ErrExistingAIT means that the program has an AIT and no policy says what to do with it.
var ErrExistingAIT = errors.New("the program already has an AIT")

// aitEditor builds the AITs of one PID from the added ones and the input's.
type aitEditor struct {
	program     uint16
	revision    uint8
	policy      AITPolicy
	component   Component
	added       *Table
	output      *Table
	replacedPID PID // of the input's AIT that the output's replaces, or PIDNull
	warn        func(format string, args ...any)
	trial       bool // it is being checked, and is not on air
	// What output was built from.
	built        *tableContent
	inputChanges int
}

func (e *aitEditor) adds() bool { return len(e.added.Sections()) > 0 }

// match returns the PID of the input's AIT that this one takes the place of, or PIDNull.
func (e *aitEditor) match(host *Host) PID {
	for _, section := range e.added.Sections() {
		if pid, ok := host.aitFor(section.Extension()); ok {
			return pid
		}
	}
	if !e.adds() && slices.ContainsFunc(host.aitComponents(), func(c Component) bool { return c.PID == e.component.PID }) {
		return e.component.PID
	}
	return PIDNull
}

func (e *aitEditor) input(s *survey) *subTables {
	if tables := s.aits[e.replacedPID]; tables != nil {
		return tables
	}
	return &noSubTables
}

var noSubTables subTables

// refresh rebuilds the table if either side changed, and reports whether it did.
func (e *aitEditor) refresh(s *survey, versions *TableVersions, now time.Duration) bool {
	if input := s.aits[e.replacedPID]; input != nil {
		input.expire(now)
	}
	if e.added.content.Load() == e.built && e.input(s).changes == e.inputChanges {
		return false
	}
	err := e.build(s, versions)
	if err != nil {
		e.warn("the AIT of program %d stays as it is: %v", e.program, err)
	}
	return err == nil
}

func (e *aitEditor) build(s *survey, versions *TableVersions) error {
	input := e.input(s)
	e.built, e.inputChanges = e.added.content.Load(), input.changes
	added, err := SplitAITs(e.built.sections)
	if err != nil {
		return err
	}
	var output []Section
	for _, sub := range input.all {
		if e.policy != AITReplace && !slices.ContainsFunc(added, func(t AIT) bool { return t.extension() == sub.extension }) {
			output = append(output, sub.whole...)
		}
	}
	for _, ait := range added {
		first, inputVersion := ait.Version, noVersion
		if sub := input.find(ait.extension()); sub != nil && len(sub.whole) > 0 {
			inputVersion = int(sub.whole[0].Version())
			first = uint8(inputVersion) + e.revision%(versionCount-1) + 1
			if ait, err = e.merge(sub.whole, ait); err != nil {
				return err
			}
		}
		sections, err := versions.encodeUnlike(TableKey{TableAIT, e.program, ait.extension()}, first, inputVersion, ait.WithVersion)
		if err != nil {
			return err
		}
		output = append(output, sections...)
	}
	e.output.Set(output...)
	return nil
}

func (e *aitEditor) merge(existing []Section, added AIT) (AIT, error) {
	if e.policy == AITReplace {
		return added, nil
	}
	merged, err := JoinAIT(existing)
	for _, app := range added.Applications {
		if slices.ContainsFunc(merged.Applications, app.Is) && !e.trial {
			e.warn("application %d of organisation %d is already in the AIT, and the new one takes its place", app.ID, app.OrgID)
		}
		merged.Applications = slices.DeleteFunc(merged.Applications, app.Is)
		app.Descriptors = slices.Concat(app.Descriptors, added.Descriptors)
		merged.Add(app)
	}
	return merged, err
}

// describe returns the PMT entry of the AIT on air, which keeps the descriptors of base.
func (e *aitEditor) describe(base Component) Component {
	const gingaAIT = 0x00A3
	base.PID, base.Descriptors = e.component.PID, slices.Clone(base.Descriptors)
	for _, d := range e.component.Descriptors {
		if _, has := base.Descriptors.Find(d.Tag); !has {
			base.Descriptors = append(base.Descriptors, d)
		}
	}
	var signalling []byte
	for _, section := range e.output.Sections() {
		if h := section.Header(); h.Number == 0 {
			signalling = append(binary.BigEndian.AppendUint16(signalling, 0x8000|h.Extension), 0xE0|h.Version)
		}
	}
	for i, d := range base.Descriptors {
		if r := field.NewReader(d.Data); d.Tag == TagApplicationSignalling {
			base.Descriptors[i].Data = signalling
		} else if d.Tag == TagDataComponent && r.U16() == gingaAIT {
			base.Descriptors[i].Data = withVersions(d.Data, signalling)
		}
	}
	return base
}

// withVersions updates an ISDB-Tb data component, id:16 {type:16 version:8}, from application signalling.
func withVersions(component, signalling []byte) []byte {
	component = bytes.Clone(component)
	for entry := range slices.Chunk(component[2:], 3) {
		for current := range slices.Chunk(signalling, 3) {
			if len(entry) == 3 && entry[0] == current[0]&0x7F && entry[1] == current[1] {
				entry[2] = current[2]
			}
		}
	}
	return component
}
