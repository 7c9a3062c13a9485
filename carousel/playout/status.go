package playout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dvbtext"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

// Status is what an engine is doing. Its addresses hold no secrets.
type Status struct {
	// OnAir is false while insertion waits for the input.
	OnAir bool      `json:"on_air"`
	Since time.Time `json:"since"`
	// Revision counts the plans and control codes that were taken, from 1.
	Revision int      `json:"revision"`
	From     string   `json:"from,omitempty"`
	To       []string `json:"to"`
	Packets  int64    `json:"packets"`
	Seconds  float64  `json:"seconds"` // of stream
	// In bit/s: the whole output, and with an input its null packets and what the plan needs of them.
	MuxRate  int64 `json:"mux_rate"`
	NullRate int64 `json:"null_rate"`
	Needed   int64 `json:"needed_rate"`

	Alarms    []Alarm         `json:"alarms"`
	Programs  []ProgramStatus `json:"programs"`
	Carousels []Summary       `json:"carousels"`
	Feeds     []FeedStatus    `json:"feeds"`
}

// ProgramStatus has a program's applications, the input's among them where AITs are merged.
type ProgramStatus struct {
	Number       uint16              `json:"number"`
	Applications []ApplicationStatus `json:"applications"`
}

// ApplicationStatus is an entry of an AIT on air.
type ApplicationStatus struct {
	Name     string `json:"name"`
	Type     uint16 `json:"type"`
	Platform string `json:"platform"`
	OrgID    uint32 `json:"org_id"`
	ID       uint16 `json:"app_id"`
	Control  string `json:"control"`
	Priority uint8  `json:"priority"`
	Location string `json:"location"`
	// Starts is set if a receiver starts it when it tunes in. With several, the receiver chooses.
	Starts    bool `json:"starts"`
	FromInput bool `json:"from_input"`
}

// FeedStatus says how a feed does.
type FeedStatus struct {
	Name     string      `json:"name"`
	From     string      `json:"from"`
	Programs []uint16    `json:"programs"`
	OnAir    bool        `json:"on_air"`
	PIDs     []tsmux.PID `json:"pids"`
	Bitrate  int64       `json:"bitrate"` // kept for it
	Packets  int64       `json:"packets"` // received
	Dropped  int64       `json:"dropped_sections"`
}

// Status does not wait for the stream.
func (e *Engine) Status() Status {
	v := e.view.Load()
	s := Status{
		OnAir: v.layout != nil, Since: e.created.UTC(), Revision: v.revision, From: tsio.Redact(v.plan.From), To: []string{},
		Packets: e.meter.bytes.Load() / max(e.meter.packetSize.Load(), tsmux.PacketSize), Seconds: time.Duration(e.meter.elapsed.Load()).Seconds(),
		Alarms: e.alarms.list(), Programs: []ProgramStatus{}, Carousels: []Summary{}, Feeds: []FeedStatus{},
	}
	for _, address := range v.plan.To {
		s.To = append(s.To, tsio.Redact(address))
	}
	l, inserted := cmp.Or(v.layout, new(layout)), e.insertStatus()
	s.MuxRate, s.NullRate, s.Needed = cmp.Or(inserted.Bitrate, l.muxRate), inserted.NullRate, inserted.Needed
	s.Programs = append(s.Programs, l.describePrograms(inserted)...)
	for _, p := range l.parts {
		if p.sender != nil {
			s.Carousels = append(s.Carousels, l.summarise(p, s, inserted.Moved))
		}
	}
	for i, f := range v.feeds {
		spec := v.plan.Feeds[i]
		status := FeedStatus{Name: spec.Name, From: tsio.Redact(spec.From), Programs: l.resolve(spec.Programs), Packets: f.packets.Load(), Dropped: f.dropped.Load()}
		if p := l.part(spec.Name); p != nil {
			_, problem := f.latest()
			status.OnAir = problem == nil
			for _, stream := range p.streams {
				status.PIDs, status.Bitrate = append(status.PIDs, cmp.Or(inserted.Moved[stream.PID], stream.PID)), status.Bitrate+stream.Rate
			}
		}
		s.Feeds = append(s.Feeds, status)
	}
	return s
}

func (e *Engine) insertStatus() tsmux.InsertStatus {
	if inserter := e.inserter.Load(); inserter != nil {
		return inserter.Status()
	}
	return tsmux.InsertStatus{}
}

func (l *layout) describePrograms(inserted tsmux.InsertStatus) (programs []ProgramStatus) {
	for _, number := range slices.Sorted(slices.Values(l.programs)) {
		var ours []tsmux.AIT
		for _, t := range l.aits {
			if t.program == number {
				ours = append(ours, t.AIT)
			}
		}
		onAir := ours
		if at := slices.IndexFunc(inserted.Programs, func(p tsmux.ProgramStatus) bool { return p.Number == number }); at >= 0 {
			onAir = inserted.Programs[at].AITs
		}
		program := ProgramStatus{Number: number, Applications: []ApplicationStatus{}}
		for _, ait := range onAir {
			program.Applications = append(program.Applications, describeApplications(ait, ours)...)
		}
		programs = append(programs, program)
	}
	return programs
}

func describeApplications(ait tsmux.AIT, ours []tsmux.AIT) (list []ApplicationStatus) {
	for _, app := range ait.Applications {
		location, name := ait.Locate(app), dvbtext.Decode(app.Name(), ait.Type == tsmux.AppTypeGingaNCL)
		list = append(list, ApplicationStatus{
			Name: name, Type: ait.Type, Platform: label.Platform(ait.Type), OrgID: app.OrgID, ID: app.ID,
			Control: app.Control.String(), Priority: app.Priority(), Location: location.URL + location.Entry,
			Starts:    !ait.Test && slices.ContainsFunc(ait.Autostart(), app.Is),
			FromInput: !slices.ContainsFunc(ours, func(t tsmux.AIT) bool { return t.Type == ait.Type && slices.ContainsFunc(t.Applications, app.Is) }),
		})
	}
	return list
}

// Start says which application a television starts on the program, and whether that is
// likely to surprise, because an AUTOSTART application of the plan may not be the one.
func (p ProgramStatus) Start(prioritySetting string) (text string, surprising bool) {
	var sentences []string
	for i, app := range p.Applications {
		if !app.Starts || app.Type == carousel.PrivateApplicationType || slices.ContainsFunc(p.Applications[:i], app.startsWith) {
			continue
		}
		var starts, loses []string
		for _, other := range p.Applications {
			if app.startsWith(other) {
				starts = append(starts, other.title())
			} else if other.Type == app.Type && other.Control == tsmux.ControlAutostart.String() {
				loses, surprising = append(loses, other.title()), surprising || !other.FromInput
			}
		}
		sentence := fmt.Sprintf("%s sets start %s", app.Platform, strings.Join(starts, " or "))
		if len(loses) > 0 {
			sentence += ", and not " + strings.Join(loses, " or ")
		}
		surprising = surprising || len(starts) > 1
		if surprising && app.Priority < 0xFF {
			sentence += fmt.Sprintf(": an application with %s %d would win", prioritySetting, app.Priority+1)
		}
		sentences = append(sentences, sentence)
	}
	return strings.Join(sentences, "; "), surprising
}

func (a ApplicationStatus) startsWith(other ApplicationStatus) bool {
	return other.Starts && other.Type == a.Type
}

func (a ApplicationStatus) title() string {
	if a.FromInput {
		return fmt.Sprintf("the input's %q (priority %d)", a.Name, a.Priority)
	}
	return fmt.Sprintf("%q (priority %d)", a.Name, a.Priority)
}

// logStarts says which application sets start, whenever that changes.
func (e *Engine) logStarts() {
	l := e.view.Load().layout
	for _, program := range l.describePrograms(e.insertStatus()) {
		text, surprising := program.Start(l.plan.setting("priority"))
		switch {
		case text == e.starts[program.Number]:
		case surprising:
			e.log.Warn().Msgf("on program %d, %s", program.Number, text)
		case len(l.hosts) > 0 || len(l.plan.Applications) > 1 || e.starts[program.Number] != "":
			e.log.Info().Msgf("on program %d, %s", program.Number, cmp.Or(text, "sets start no application"))
		}
		e.starts[program.Number] = text
	}
}
