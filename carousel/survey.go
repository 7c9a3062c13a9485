package carousel

import (
	"cmp"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

const maxSurveyedPIDs = 32

// Survey lists and times every carousel of a transport stream. It receives the
// files to learn about them, and keeps none.
type Survey struct {
	demux   *tsmux.Demux
	packets int64
	rate    tsmux.RateMeter
	// chooser gets no blocks. It only reads the PMTs and selects the first carousel.
	chooser   *Receiver
	carousels []*surveyed
	meters    map[tsmux.PID]*pidMeter
}

type surveyed struct {
	*Receiver
	lastComplete *Summary
}

// Summary is what a [Survey] found out about one carousel. Its times are 0
// where the stream is too short to tell, or its rate is unknown.
type Summary struct {
	// Listing is of the last complete state if there was one, else of the last.
	Listing
	// Cycle is the longest of the Periods.
	Cycle time.Duration
	// Periods holds the time between repetitions of each of the Modules. That
	// of one that did not repeat is estimated from the rate of the blocks.
	Periods []time.Duration
	// WorstWaits holds, for each of the Entries, the longest period among its
	// own module, the directories above it, and the DSI and DIIs.
	WorstWaits []time.Duration
}

// NewSurvey returns a survey that waits for packets.
func NewSurvey() *Survey {
	s := &Survey{chooser: NewReceiver(ReceiverConfig{}), meters: map[tsmux.PID]*pidMeter{}}
	s.demux = tsmux.NewDemux(s.handle)
	s.demux.OnFault = func(pid tsmux.PID, _ tsmux.Fault) {
		if m := s.meters[pid]; m != nil {
			m.lastFault = s.packets
		}
	}
	return s
}

// Feed takes the stream's next packet. It needs every packet, because it counts them to measure time.
func (s *Survey) Feed(p *tsmux.Packet) {
	s.packets++
	s.rate.Feed(p)
	s.demux.Feed(p)
}

// FeedAgain takes a block from a second reading of the stream, which does not count toward the times.
func (s *Survey) FeedAgain(pid tsmux.PID, section tsmux.Section) {
	for _, c := range s.carousels {
		c.FeedSection(pid, section)
	}
}

func (s *Survey) handle(pid tsmux.PID, section tsmux.Section) {
	if message, ok := dsmcc.ParseMessage(section); ok && pid != tsmux.PIDPAT {
		if s.meters[pid] == nil && len(s.meters) < maxSurveyedPIDs {
			s.follow(pid)
		}
		if m := s.meters[pid]; m != nil {
			m.handle(s.packets, message)
		}
	}
	if section.TableID() == tsmux.TablePMT || section.TableID() == dsmcc.TableControl {
		s.chooser.FeedSection(pid, section)
	}
	for _, c := range s.carousels {
		c.FeedSection(pid, section)
	}
}

func (s *Survey) follow(pid tsmux.PID) {
	s.chooser.signalling.forPID(pid)
	c := &surveyed{}
	c.Receiver = NewReceiver(ReceiverConfig{PID: pid, ReuseData: true, OnComplete: func() { c.lastComplete = c.summary() }})
	c.programs = slices.Clone(s.chooser.programs)
	s.carousels, s.meters[pid] = append(s.carousels, c), newMeter(s.packets)
	for _, c := range s.carousels {
		c.peers = len(s.carousels) - 1
	}
}

func (c *surveyed) summary() *Summary { return &Summary{Listing: c.Listing()} }

// Complete reports whether the carousel on a PID, or with 0 the first one, has been received whole.
func (s *Survey) Complete(pid tsmux.PID) bool {
	pid = cmp.Or(pid, s.chooser.selectedPID())
	return slices.ContainsFunc(s.carousels, func(c *surveyed) bool { return c.selected.pid == pid && c.lastComplete != nil })
}

// End ends the survey and returns its findings, led by the carousel that a [Receiver]
// would choose. muxRate is the whole stream's bit/s, or 0 to go by its PCRs.
func (s *Survey) End(muxRate int64) (list []Summary) {
	s.chooser.End()
	var modulePIDs []tsmux.PID
	for _, c := range s.carousels {
		c.End()
		for _, m := range c.modules {
			if m.pid != c.selected.pid {
				modulePIDs = append(modulePIDs, m.pid)
			}
		}
	}
	for _, c := range s.carousels {
		first := c.selected.pid == s.chooser.selectedPID()
		// A PID without a DSI usually carries modules of another PID's carousel.
		if !first && c.selected.dsi == nil && (len(c.selected.diis) == 0 || slices.Contains(modulePIDs, c.selected.pid)) {
			continue
		}
		summary := c.summary()
		if !summary.Complete && c.lastComplete != nil {
			summary = c.lastComplete
		}
		s.time(summary, cmp.Or(muxRate, s.rate.Bitrate()))
		if first {
			list = slices.Insert(list, 0, *summary)
		} else {
			list = append(list, *summary)
		}
	}
	return list
}

func (s *Survey) time(summary *Summary, bitrate int64) {
	duration := func(packets float64) time.Duration {
		if bitrate <= 0 {
			return 0
		}
		return seconds(packets * tsmux.PacketBits / float64(bitrate))
	}
	selected := s.meters[summary.PID]
	sizes := map[tsmux.PID]int64{}
	for _, module := range summary.Modules {
		sizes[module.PID] += module.Size
	}
	summary.Periods = make([]time.Duration, len(summary.Modules))
	for i, module := range summary.Modules {
		if m := s.meters[module.PID]; m != nil {
			summary.Periods[i] = duration(m.period(module, sizes[module.PID]))
			summary.Cycle = max(summary.Cycle, summary.Periods[i])
		}
	}
	signalling := duration(float64(selected.signallingPeriod()))
	waits := map[string]time.Duration{}
	summary.WorstWaits = make([]time.Duration, len(summary.Entries))
	for i, e := range summary.Entries {
		if e.Module >= 0 && summary.Periods[e.Module] > 0 {
			waits[e.Path] = max(signalling, waits[parentOf(e.Path)], summary.Periods[e.Module])
			summary.WorstWaits[i] = waits[e.Path]
		}
	}
}
