package playout

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/oddci/oddci/tsmux"
)

// Summary says what went out.
type Summary struct {
	Program      uint16    `json:"program,omitempty"`
	PID          tsmux.PID `json:"pid"`
	AITPID       tsmux.PID `json:"ait_pid,omitempty"`
	EventPID     tsmux.PID `json:"event_pid,omitempty"`
	ParityPID    tsmux.PID `json:"parity_pid,omitempty"`
	ComponentTag uint8     `json:"component_tag"`
	Files        int       `json:"files"`
	Modules      int       `json:"modules"`
	Bytes        int64     `json:"bytes"`
	BytesOnAir   int64     `json:"bytes_on_air"`
	Bitrate      int64     `json:"bitrate"`
	MuxRate      int64     `json:"mux_rate"`
	CycleSeconds float64   `json:"cycle_seconds"`
	Cycles       int       `json:"cycles"`
	Seconds      float64   `json:"seconds"`
	Warnings     []string  `json:"warnings"`
}

func (s Summary) String() string {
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

func (s *session) summary(muxRate int64, elapsed time.Duration) Summary {
	config, report := s.sender.Config(), s.sender.Report()
	summary := Summary{
		PID: config.PID, ComponentTag: config.ComponentTag,
		Files: report.Files, Modules: report.Modules, Bytes: report.Bytes, BytesOnAir: report.BytesOnAir,
		Bitrate: config.Bitrate, MuxRate: muxRate, CycleSeconds: s.sender.Schedule().Cycle.Seconds(),
		Cycles: s.sender.Cycles(), Seconds: elapsed.Seconds(), Warnings: append([]string{}, report.Warnings...),
	}
	if len(config.Applications) > 0 {
		summary.AITPID = config.AITPID
	}
	if config.Events {
		summary.EventPID = config.EventPID
	}
	if config.Parity > 0 {
		summary.ParityPID = config.ParityPID
	}
	return summary
}
