package playout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/oddci/oddci/tsmux"
)

// Summary says what a carousel has sent.
type Summary struct {
	Name     string   `json:"name,omitempty"`
	Programs []uint16 `json:"programs,omitempty"`
	// Program is the first of them inside another multiplex, and AITPID is that program's.
	Program       uint16    `json:"program,omitempty"`
	PID           tsmux.PID `json:"pid"`
	AITPID        tsmux.PID `json:"ait_pid,omitempty"`
	EventPID      tsmux.PID `json:"event_pid,omitempty"`
	ParityPID     tsmux.PID `json:"parity_pid,omitempty"`
	ComponentTag  uint8     `json:"component_tag"`
	Files         int       `json:"files"`
	Modules       int       `json:"modules"`
	Bytes         int64     `json:"bytes"`
	BytesOnAir    int64     `json:"bytes_on_air"`
	Bitrate       int64     `json:"bitrate"`
	MuxRate       int64     `json:"mux_rate"`
	CycleSeconds  float64   `json:"cycle_seconds"`
	Cycles        int       `json:"cycles"`
	Seconds       float64   `json:"seconds"`
	CarouselID    uint32    `json:"carousel_id"`
	PendingEvents int       `json:"pending_events"`
	// Starts says which application a television starts.
	Starts   string   `json:"starts,omitempty"`
	Warnings []string `json:"warnings"`
}

func (s Summary) String() string {
	if s.PID == 0 {
		return fmt.Sprintf("no carousel, AIT on %v, in %d bit/s", s.AITPID, s.MuxRate)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s, %s, as %s, %s, on PID %v with tag %d",
		english.Plural(s.Files, "file", ""), humanize.IBytes(uint64(s.Bytes)), english.Plural(s.Modules, "module", ""),
		humanize.IBytes(uint64(s.BytesOnAir)), s.PID, s.ComponentTag)
	if s.Program != 0 {
		fmt.Fprintf(&text, " in program %d", s.Program)
	}
	for i, pid := range []tsmux.PID{s.AITPID, s.EventPID, s.ParityPID} {
		if pid != 0 {
			fmt.Fprintf(&text, ", %s on %v", [...]string{"AIT", "events", "parity"}[i], pid)
		}
	}
	fmt.Fprintf(&text, "; a cycle takes %.2f s at %d of %d bit/s", s.CycleSeconds, s.Bitrate, s.MuxRate)
	return text.String()
}

// Summary describes the first carousel, or without one the first program.
func (e *Engine) Summary() Summary {
	status, v := e.Status(), e.view.Load()
	summary := Summary{MuxRate: status.MuxRate, Seconds: status.Seconds, Warnings: []string{}}
	if len(status.Carousels) > 0 {
		summary = status.Carousels[0]
	} else if len(status.Programs) > 0 {
		v.layout.locate(&summary, status.Programs[0].Number, e.insertStatus().Moved)
	}
	if len(status.Programs) > 0 {
		summary.Starts, _ = status.Programs[0].Start(v.plan.setting("priority"))
	}
	summary.Name, summary.Programs = "", nil
	return summary
}

func (l *layout) summarise(p *part, status Status, moved map[tsmux.PID]tsmux.PID) Summary {
	config, report := p.sender.Config(), p.sender.Report()
	actual := func(pid tsmux.PID) tsmux.PID { return cmp.Or(moved[pid], pid) }
	summary := Summary{
		Name: p.name, Programs: p.programs, PID: actual(config.PID), ComponentTag: config.ComponentTag, CarouselID: config.CarouselID,
		Files: report.Files, Modules: report.Modules, Bytes: report.Bytes, BytesOnAir: report.BytesOnAir,
		Bitrate: config.Bitrate, MuxRate: status.MuxRate, CycleSeconds: p.sender.Schedule().Cycle.Seconds(),
		Cycles: p.sender.Cycles(), Seconds: status.Seconds, PendingEvents: p.sender.PendingEvents(), Warnings: append([]string{}, report.Warnings...),
	}
	if len(p.programs) > 0 {
		l.locate(&summary, p.programs[0], moved)
	}
	if config.Events {
		summary.EventPID = actual(config.EventPID)
	}
	if config.Parity > 0 {
		summary.ParityPID = actual(config.ParityPID)
	}
	return summary
}

func (l *layout) locate(summary *Summary, program uint16, moved map[tsmux.PID]tsmux.PID) {
	if len(l.hosts) > 0 {
		summary.Program = program
	}
	if at := slices.IndexFunc(l.aits, func(t *programAIT) bool { return t.program == program }); at >= 0 {
		summary.AITPID = cmp.Or(moved[l.aits[at].pid], l.aits[at].pid)
	}
}
