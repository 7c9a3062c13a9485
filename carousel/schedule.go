package carousel

import (
	"time"

	"github.com/oddci/oddci/tsmux"
)

// Schedule says how a carousel spends its rate. The times are computed, and
// hold for a receiver that loses nothing.
type Schedule struct {
	// Cycle is the time in which everything is sent at least once.
	Cycle time.Duration
	Files []FileSchedule // by path
}

// FileSchedule is one file's part of a [Schedule].
type FileSchedule struct {
	Path    string
	Module  uint16
	Version uint8
	// Share is the part of the carousel PID's rate that its module gets.
	Share float64
	// Period is the time between its repetitions.
	Period time.Duration
	// WorstWait is the longest time from tuning in until the file, and the
	// signalling and directories that lead to it, have all been received.
	WorstWait time.Duration
}

func (e *snapshot) schedule(p *ratePlan, directories *sectionLoop) Schedule {
	periods := map[*sectionLoop]time.Duration{}
	for i, round := range p.roundTimes() {
		for _, r := range p.clients[i].loops {
			periods[r] = round
		}
	}
	for _, t := range p.periodic {
		periods[t.sectionLoop] = t.worstPeriod
	}
	var s Schedule
	for _, period := range periods {
		s.Cycle = max(s.Cycle, period)
	}
	// A receiver that tunes in misses the section being sent.
	section := p.rate.time(tsmux.MaxSectionSize)
	waits := map[string]time.Duration{"": p.periodic[0].worstPeriod + p.rate.time(float64(p.periodic[0].size))}
	for _, o := range e.tree.sorted() {
		if o.module == nil { // a data carousel sends no directories
			waits[o.Path] = waits[""]
			continue
		}
		period := periods[o.module.loop]
		if extra, ok := periods[directories]; ok && o.module.repeatsWithDirectories() {
			period = min(period, extra)
		}
		waits[o.Path] = max(waits[parentOf(o.Path)], period+min(section, p.rate.time(float64(o.module.loop.size))))
		if !o.kind.IsDirectory() {
			share := float64(p.rate.time(float64(o.module.loop.size))) / float64(max(period, 1))
			s.Files = append(s.Files, FileSchedule{o.Path, o.module.id, o.module.version, share, period, waits[o.Path]})
		}
	}
	return s
}

func (m *module) repeatsWithDirectories() bool { return m.class.directories && m.class.interval == 0 }
