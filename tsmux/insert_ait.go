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

// aitEditor builds the output's AIT from the added one and the input's.
type aitEditor struct {
	policy      AITPolicy
	added       *Table
	built       *tableContent // what added held when output was built
	output      *Table
	stream      *scheduledStream
	replacedPID PID // of the input's AIT that the output's replaces, or PIDNull
	input       *subTables
	version     versioner
	warn        func(format string, args ...any)
}

// refresh rebuilds the table if either side changed, and reports whether it did.
func (e *aitEditor) refresh(now time.Duration) bool {
	e.input.expire(now)
	latest := e.added.content.Load()
	if latest == e.built && !e.input.changed {
		return false
	}
	e.built, e.input.changed = latest, false
	sections, err := e.build(latest.sections)
	if err != nil {
		e.warn("the AIT on air stays as it is: %v", err)
		return false
	}
	e.output.Set(sections...)
	return true
}

func (e *aitEditor) build(added []Section) ([]Section, error) {
	if e.replacedPID == PIDNull || len(added) == 0 {
		return added, nil
	}
	ait, err := JoinAIT(added)
	if err != nil {
		return nil, err
	}
	var others []Section
	inputVersion := ait.Version - 1
	for _, sub := range e.input.all {
		switch {
		case len(sub.whole) == 0:
		case sub.extension == added[0].Extension():
			inputVersion = sub.whole[0].Version()
			if ait, err = e.merge(sub.whole, ait); err != nil {
				return nil, err
			}
		case e.policy == AITMerge:
			others = append(others, sub.whole...)
		}
	}
	sections, err := e.version.encode(inputVersion, func(version uint8) ([]Section, error) {
		ait.Version = version
		return ait.Sections()
	})
	return append(others, sections...), err
}

func (e *aitEditor) merge(existing []Section, added AIT) (AIT, error) {
	if e.policy != AITMerge {
		return added, nil
	}
	merged, err := JoinAIT(existing)
	starts := func(a Application) bool { return a.Control == ControlAutostart }
	for _, app := range added.Applications {
		before := len(merged.Applications)
		merged.Applications = slices.DeleteFunc(merged.Applications, func(a Application) bool { return a.OrgID == app.OrgID && a.ID == app.ID })
		if len(merged.Applications) < before {
			e.warn("application %d of organisation %d is already in the AIT, and the new one takes its place", app.ID, app.OrgID)
		}
		if starts(app) && slices.ContainsFunc(merged.Applications, starts) {
			e.warn("the merged AIT has more than one AUTOSTART application, so receivers choose by priority")
		}
		app.Descriptors = slices.Concat(app.Descriptors, added.Descriptors)
		merged.Applications = append(merged.Applications, app)
	}
	return merged, err
}

// describe returns the PMT entry of the AIT on air, which keeps the descriptors of base.
func (e *aitEditor) describe(base, added Component) Component {
	const gingaAIT = 0x00A3
	base.PID, base.Descriptors = e.stream.packer.pid, slices.Clone(base.Descriptors)
	for _, d := range added.Descriptors {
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
