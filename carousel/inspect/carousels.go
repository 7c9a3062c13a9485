package inspect

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const (
	maxCarousels = 32
	// Only directories and StreamEvent objects are received.
	maxDirectoryBytes = 32 << 20
	// No standard sets this limit. A slow DSI or DII delays the start of every application.
	signallingLimit = 5 * time.Second
)

// carouselState follows one PID with DSM-CC sections.
type carouselState struct {
	pid          tsmux.PID
	receiver     *carousel.Receiver
	eventObjects map[string]bool
	dsis         uint
	dsi, anyDII  *tr101290.Gaps
	diis         map[uint16]*tr101290.Gaps // by identification
	lastSection  time.Duration
}

type carousels []*carouselState

func (cs *carousels) handle(pid tsmux.PID, section tsmux.Section, now time.Duration, monitor *tr101290.Monitor) {
	table := section.TableID()
	at := slices.IndexFunc(*cs, func(w *carouselState) bool { return w.pid == pid })
	if table != tsmux.TablePMT && at < 0 {
		if len(*cs) == maxCarousels {
			return
		}
		at, *cs = len(*cs), append(*cs, newCarouselState(pid, now, monitor.Programs()))
	}
	for _, w := range *cs {
		// The blocks on a PID with a DSI of its own are taken to be that carousel's.
		if table != dsmcc.TableData || w.pid == pid || (*cs)[at].dsis == 0 {
			w.receiver.FeedSection(pid, section)
		}
	}
	if table != tsmux.TablePMT {
		(*cs)[at].recordTime(section, now)
	}
}

func newCarouselState(pid tsmux.PID, now time.Duration, programs []tr101290.Program) *carouselState {
	w := &carouselState{
		pid: pid, eventObjects: map[string]bool{}, diis: map[uint16]*tr101290.Gaps{},
		dsi: tr101290.ExpectFrom(now), anyDII: tr101290.ExpectFrom(now),
	}
	w.receiver = carousel.NewReceiver(carousel.ReceiverConfig{
		PID: pid, MaxSize: maxDirectoryBytes, Want: func(path string) bool { return w.eventObjects[path] },
	})
	for _, p := range programs {
		if p.PMT == nil {
			continue
		}
		if sections, err := p.PMT.Sections(); err == nil {
			w.receiver.FeedSection(p.PID, sections[0])
		}
	}
	return w
}

// recordTime records when each DSI and DII arrives.
func (w *carouselState) recordTime(section tsmux.Section, now time.Duration) {
	w.lastSection = now
	message, ok := dsmcc.ParseMessage(section)
	if !ok {
		return
	}
	switch message.Type {
	case dsmcc.MessageDSI:
		w.dsi.Mark(now)
		w.dsis++
		// Listing a large tree is costly, so it is done only at powers of two.
		if bits.OnesCount(w.dsis) == 1 {
			w.wantEventObjects()
		}
	case dsmcc.MessageDII:
		identification := dsmcc.Transaction(message.ID).Identification()
		if w.diis[identification] == nil {
			w.diis[identification] = tr101290.ExpectFrom(now)
		}
		w.diis[identification].Mark(now)
		w.anyDII.Mark(now)
	}
}

func (w *carouselState) wantEventObjects() {
	before := len(w.eventObjects)
	for _, entry := range w.receiver.Listing().Entries {
		if entry.Kind == carousel.KindEvents {
			w.eventObjects[entry.Path] = true
		}
	}
	if len(w.eventObjects) > before {
		w.receiver.Refresh()
	}
}

// end returns the listings by PID. A PID that only carries another carousel's modules has none.
func (cs carousels) end() (listings []carousel.Listing) {
	for _, w := range cs {
		w.receiver.End()
		w.wantEventObjects()
		if listing := w.receiver.Listing(); w.dsis > 0 || listing.DataCarousel {
			listings = append(listings, listing)
		}
	}
	slices.SortFunc(listings, func(a, b carousel.Listing) int { return cmp.Compare(a.PID, b.PID) })
	return listings
}

// checkIntervals measures for as long as each PID carries anything. Check 1.6 covers a PID that stops.
func (cs carousels) checkIntervals() []tr101290.Check {
	var dsi, dii tr101290.Worst
	for _, w := range cs {
		if w.dsis > 0 {
			dsi.Add(w.pid, w.dsi, w.lastSection)
		}
		for _, gaps := range w.diis {
			dii.Add(w.pid, gaps, gaps.Last())
			dii.Add(w.pid, w.anyDII, w.lastSection)
		}
	}
	return []tr101290.Check{dsi.Check("DSI", "DSI repetition", signallingLimit), dii.Check("DII", "DII repetition", signallingLimit)}
}

func summarise(listing carousel.Listing) Carousel {
	c := Carousel{PID: listing.PID, ID: listing.ID, Kind: "object", Modules: len(listing.Modules), Listed: true, Breaches: []string{}}
	if listing.DataCarousel {
		c.Kind = "data"
	}
	for _, entry := range listing.Entries {
		if entry.Kind == carousel.KindFile {
			c.Files++
		}
		c.Listed = c.Listed && (entry.Kind != carousel.KindDirectory || entry.Missing == "")
	}
	for _, module := range listing.Modules {
		c.Bytes += module.OriginalSize
		c.BytesOnAir += module.Size
	}
	for _, l := range limits {
		if check := l.check([]carousel.Listing{listing}); check.Status == tr101290.Fail {
			c.Breaches = append(c.Breaches, check.Detail)
		}
	}
	return c
}

// nameEvents finds each event's name among the StreamEvent objects of its program.
func nameEvents(events []Event, listings []carousel.Listing, programs []Program) {
	programOf := func(pid tsmux.PID) int {
		return slices.IndexFunc(programs, func(p Program) bool {
			return slices.ContainsFunc(p.Components, func(c Component) bool { return c.PID == pid })
		})
	}
	for _, listing := range listings {
		names := map[uint16]string{}
		for _, entry := range listing.Entries {
			for _, event := range entry.Events {
				names[event.ID] = event.Name
			}
		}
		for i, event := range events {
			if event.Name == "" && programOf(event.PID) == programOf(listing.PID) {
				events[i].Name = names[event.ID]
			}
		}
	}
}
