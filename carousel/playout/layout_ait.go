package playout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux"
)

func (l *layout) ait(program, appType uint16, line int) *programAIT {
	at := slices.IndexFunc(l.aits, func(t *programAIT) bool { return t.program == program && t.Type == appType })
	if at < 0 {
		at, l.aits = len(l.aits), append(l.aits, &programAIT{program: program, line: line, AIT: tsmux.AIT{Type: appType}})
	}
	return l.aits[at]
}

func (t *programAIT) role() string { return fmt.Sprint("AIT ", t.Type) }

// askForAITs finds a PID for each program's AIT of each type. One that merges with
// the input's, or replaces it, takes over that one's PID where it can.
func (l *layout) askForAITs() {
	for _, p := range l.parts {
		for _, ait := range p.aits {
			for i, program := range p.programs {
				if t := l.ait(program, ait.Type, p.line); p.sender != nil && i == 0 {
					t.fixed = p.sender.Config().AITPID
				}
			}
		}
	}
	for _, app := range l.plan.Applications {
		for _, program := range l.resolve(app.Programs) {
			t := l.ait(program, app.Profile.ApplicationType(), app.Line)
			t.fixed = cmp.Or(app.AITPID, t.fixed)
		}
	}
	for _, t := range l.aits {
		owner := programName(t.program)
		if host := l.hosts[t.program]; host != nil {
			existing, alone := host.ExistingAIT(t.Type)
			hasOwn := l.previous[slot{slotPID, owner, t.role()}] != 0
			if alone && (t.fixed == existing || t.fixed == 0 && !hasOwn) {
				t.pid = existing
				continue
			}
		}
		l.askPID(owner, t.role(), t.fixed, l.firstPID(carousel.DefaultAITPID), t.line)
	}
}

// fillAITs enters the applications, once the carousels have their tags.
func (l *layout) fillAITs() error {
	for _, p := range l.parts {
		for _, ait := range p.aits {
			for _, app := range ait.Applications {
				app.Descriptors = slices.Concat(app.Descriptors, ait.Descriptors)
				if err := l.enter(app, ait.Type, p.programs); err != nil {
					return l.plan.at(p.line, err)
				}
			}
		}
	}
	for _, app := range l.plan.Applications {
		tag, carried := l.componentTag(app.Carousel)
		if !carried {
			continue
		}
		entry, err := app.Profile.Signal(app.Application, tag)
		if err == nil {
			err = l.enter(entry, app.Profile.ApplicationType(), l.resolve(app.Programs))
		}
		if err != nil {
			return l.plan.at(app.Line, err)
		}
	}
	l.aits = slices.DeleteFunc(l.aits, func(t *programAIT) bool { return len(t.Applications) == 0 })
	for _, t := range l.aits {
		t.pid = cmp.Or(t.pid, l.pid(programName(t.program), t.role()))
	}
	return nil
}

// componentTag returns false for a feed that has not come yet.
func (l *layout) componentTag(name string) (uint8, bool) {
	p := l.part(name)
	if name == "" || p == nil {
		return 0, name == ""
	}
	at := slices.IndexFunc(p.components, func(c tsmux.Component) bool { return c.Type == tsmux.StreamTypeCarousel })
	if at < 0 {
		return 0, false
	}
	return p.components[at].Tag()
}

func (l *layout) enter(app tsmux.Application, appType uint16, programs []uint16) error {
	for _, program := range programs {
		t := l.ait(program, appType, 0)
		if slices.ContainsFunc(t.Applications, app.Is) {
			return fmt.Errorf("program %d has application %d of organisation %d twice: give one another app-id", program, app.ID, app.OrgID)
		}
		t.Add(app)
	}
	return nil
}

// addAITs adds a stream for each PID of a program's AITs.
func (l *layout) addAITs(a *tsmux.Addition) error {
	var pids []tsmux.PID
	tables, sections := map[tsmux.PID][]tsmux.AIT{}, map[tsmux.PID][]tsmux.Section{}
	for _, t := range l.aits {
		if t.program != a.Program {
			continue
		}
		t.Version = a.Revision
		encoded, err := t.Sections()
		if err != nil {
			return l.plan.at(t.line, err)
		}
		if tables[t.pid] == nil {
			pids = append(pids, t.pid)
		}
		tables[t.pid], sections[t.pid] = append(tables[t.pid], t.AIT), append(sections[t.pid], encoded...)
	}
	for _, pid := range pids {
		a.Components = append(a.Components, carousel.AITComponent(pid, tables[pid]...))
		a.Streams = append(a.Streams, tsmux.Stream{PID: pid, Table: tsmux.NewTable(tsmux.AITInterval, sections[pid]...)})
	}
	return nil
}
