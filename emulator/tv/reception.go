package tv

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/inspect"
	"github.com/oddci/oddci/emulator/tv/internal/terminal"
	"github.com/oddci/oddci/tsmux"
)

const (
	tableDSMCCControl = 0x3B
	tableDSMCCData    = 0x3C
	tableDSMCCEvent   = 0x3D

	maxServices = 256
	maxMounts   = 4
	maxEntries  = 4096 // of the log, between two updates of the page
)

// reception is what the set has received since it came on.
type reception struct {
	since    time.Time
	demux    *tsmux.Demux
	guide    *inspect.Guide
	terminal *terminal.Terminal
	packets  int64
	ended    string // why no more packets will come

	programs []uint16 // in the PAT's order
	pmts     map[uint16]programMap
	program  uint16
	// Neither receiver has a carousel. They get only the sections of the selected service.
	aits, events *carousel.Receiver
	mounts       map[tsmux.PID]*mount

	log []entry // not yet sent to the page
}

type programMap struct {
	tsmux.PMT
	section tsmux.Section
}

func (m programMap) component(pid tsmux.PID) (tsmux.Component, bool) {
	i := slices.IndexFunc(m.Components, func(c tsmux.Component) bool { return c.PID == pid })
	if i < 0 {
		return tsmux.Component{}, false
	}
	return m.Components[i], true
}

func (m programMap) aitPIDs() (pids []tsmux.PID) {
	for _, c := range m.Components {
		if _, signals := c.Descriptors.Find(tsmux.TagApplicationSignalling); signals {
			pids = append(pids, c.PID)
		}
	}
	return pids
}

func newReception(program uint16) *reception {
	r := &reception{since: time.Now(), guide: inspect.NewGuide(), pmts: map[uint16]programMap{}, mounts: map[tsmux.PID]*mount{}}
	r.demux = tsmux.NewDemux(r.handleSection)
	r.terminal = terminal.New(func(text string) { r.record(entry{Kind: "note", Text: text}) })
	r.tune(program)
	return r
}

func (r *reception) now() time.Duration { return time.Since(r.since) }

func (r *reception) record(e entry) {
	if len(r.log) < maxEntries {
		e.Seconds = r.now().Seconds()
		r.log = append(r.log, e)
	}
}

func (r *reception) feed(p *tsmux.Packet) {
	r.packets++
	r.demux.Feed(p)
}

func (r *reception) end(why string) {
	r.ended = why
	for _, m := range r.mounts {
		m.end()
	}
}

// handleSection leaves out the carousel's parity, of which a television knows nothing.
func (r *reception) handleSection(pid tsmux.PID, section tsmux.Section) {
	if !section.Long() || !section.Current() {
		return
	}
	r.guide.FeedSection(pid, section)
	service := r.pmts[r.program]
	switch section.TableID() {
	case tsmux.TablePAT:
		if pid == tsmux.PIDPAT {
			r.handlePAT(section)
		}
	case tsmux.TablePMT:
		r.handlePMT(section)
	case tsmux.TableAIT:
		if slices.Contains(service.aitPIDs(), pid) {
			r.aits.FeedSection(pid, section)
		}
	case tableDSMCCEvent:
		if _, listed := service.component(pid); listed {
			r.events.FeedSection(pid, section)
		}
	case tableDSMCCControl, tableDSMCCData:
		for _, m := range r.mounts {
			m.feed(pid, section)
		}
	}
}

func (r *reception) handlePAT(section tsmux.Section) {
	pat, err := tsmux.ParsePAT(section)
	if err != nil {
		return
	}
	if section.Header().Last == 0 {
		r.programs = r.programs[:0]
	}
	for _, p := range pat.Programs {
		if p.Number != 0 && len(r.programs) < maxServices && !slices.Contains(r.programs, p.Number) {
			r.programs = append(r.programs, p.Number)
		}
	}
	if r.program == 0 && len(r.programs) > 0 {
		r.tune(r.programs[0])
	}
}

func (r *reception) handlePMT(section tsmux.Section) {
	number := section.Extension()
	before, known := r.pmts[number]
	if bytes.Equal(before.section, section) || !known && len(r.pmts) >= maxServices {
		return
	}
	section = bytes.Clone(section)
	pmt, err := tsmux.ParsePMT(section)
	if err != nil {
		return
	}
	r.pmts[number] = programMap{pmt, section}
	for _, m := range r.mounts {
		m.feed(0, section)
	}
	if number == r.program {
		r.followPMT(before)
	}
}

// selectByViewer changes the channel, unless the set shows that one already.
func (r *reception) selectByViewer(program uint16) {
	if program != r.program || r.terminal.Running().Independent {
		r.terminal.Select(r.now())
		r.tune(program)
	}
}

// zap goes up or down the list of services.
func (r *reception) zap(by int) {
	if count := len(r.programs); count > 0 {
		r.selectByViewer(r.programs[(slices.Index(r.programs, r.program)+by+count)%count])
	}
}

func (r *reception) tune(program uint16) {
	r.program, r.aits = program, nil
	r.events = carousel.NewReceiver(carousel.ReceiverConfig{PID: tsmux.PIDNull, OnEvent: r.handleEvent})
	if _, known := r.pmts[program]; known {
		r.followPMT(programMap{})
	}
}

// followPMT mounts the service's carousels and looks for its AIT. A carousel that stays keeps its files.
func (r *reception) followPMT(before programMap) {
	service := r.pmts[r.program]
	if r.aits == nil || !slices.Equal(before.aitPIDs(), service.aitPIDs()) {
		r.aits = carousel.NewReceiver(carousel.ReceiverConfig{PID: tsmux.PIDNull, OnAIT: r.handleAIT})
		if len(service.aitPIDs()) == 0 {
			r.terminal.Signal(nil)
		}
	}
	for pid := range r.mounts {
		if _, listed := service.component(pid); !listed {
			delete(r.mounts, pid)
		}
	}
	for _, c := range service.Components {
		if _, isCarousel := c.Descriptors.Find(tsmux.TagCarouselIdentifier); isCarousel && len(r.mounts) < maxMounts {
			r.mount(c.PID)
		}
	}
}

// mount returns the carousel on a PID. Beyond the limit, it takes the place of another.
func (r *reception) mount(pid tsmux.PID) *mount {
	if m := r.mounts[pid]; m != nil {
		return m
	}
	for other := range r.mounts {
		if len(r.mounts) >= maxMounts {
			delete(r.mounts, other)
		}
	}
	m := newMount(pid, r.now)
	for _, pmt := range r.pmts {
		m.feed(0, pmt.section)
	}
	r.mounts[pid] = m
	return m
}

func (r *reception) handleAIT(table tsmux.AIT) {
	if table.Type == tsmux.AppTypeHbbTV && !table.Test {
		r.terminal.Signal(terminal.ReadAIT(table, r.guide.Text))
		return
	}
	r.record(entry{Kind: "note", Text: fmt.Sprintf("An AIT of type 0x%04X is ignored: the set runs only HbbTV applications, and no test ones", table.Type)})
}

func (r *reception) handleEvent(e carousel.Event) {
	component, _ := r.pmts[r.program].component(e.PID)
	tag, _ := component.Tag()
	name, data := fmt.Sprintf("Event %d", e.ID), hex.EncodeToString(e.Data)
	for _, m := range r.mounts {
		if known := m.eventName(tag, e.ID); known != "" {
			name = known
		}
	}
	shown := string(e.Data)
	if !utf8.Valid(e.Data) || strings.ContainsFunc(shown, unicode.IsControl) {
		shown = "0x" + data
	}
	r.record(entry{Kind: "event", Text: name + ": " + shown, Event: &streamEvent{tag, e.ID, data}})
}
