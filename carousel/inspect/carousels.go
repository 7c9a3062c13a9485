package inspect

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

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
	dsi          repeated
	diis         map[uint16]*repeated // by identification
	anyDII       *tr101290.Gaps
	blocks       *tr101290.Gaps
	lastSection  time.Duration

	changes    int // of the DSI and the DIIs, since they first came
	changedAt  time.Duration
	blockBytes int64            // since changedAt
	listed     carousel.Listing // it is kept while complete, because listing a large tree is costly
}

// repeated is a DSI or a DII.
type repeated struct {
	gaps        *tr101290.Gaps
	digest      uint64
	moduleBytes int64 // that a DII lists
}

type carousels []*carouselState

func (cs carousels) on(pid tsmux.PID) *carouselState {
	for _, w := range cs {
		if w.pid == pid {
			return w
		}
	}
	return nil
}

func (cs *carousels) handle(pid tsmux.PID, section tsmux.Section, now time.Duration, monitor *tr101290.Monitor) {
	table, own := section.TableID(), cs.on(pid)
	if table != tsmux.TablePMT && own == nil {
		if len(*cs) == maxCarousels {
			return
		}
		own = newCarouselState(pid, now, monitor.Programs())
		*cs = append(*cs, own)
	}
	for _, w := range *cs {
		// The blocks on a PID with a DSI of its own are taken to be that carousel's.
		if table == dsmcc.TableData && w != own && own.dsis > 0 {
			continue
		}
		w.receiver.FeedSection(pid, section)
		if table == dsmcc.TableData && (w == own || w.hasModulesOn(pid)) {
			w.blocks.Mark(now)
			w.blockBytes += int64(len(section))
		}
	}
	if table != tsmux.TablePMT {
		own.recordTime(section, now)
	}
}

func (w *carouselState) hasModulesOn(pid tsmux.PID) bool {
	return slices.ContainsFunc(w.listed.Modules, func(m carousel.Module) bool { return m.PID == pid })
}

func newCarouselState(pid tsmux.PID, now time.Duration, programs []tr101290.Program) *carouselState {
	w := &carouselState{
		pid: pid, diis: map[uint16]*repeated{}, changedAt: now,
		dsi: repeated{gaps: tr101290.ExpectFrom(now)}, anyDII: tr101290.ExpectFrom(now), blocks: tr101290.ExpectFrom(now),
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
		w.mark(&w.dsi, message, now)
		w.dsis++
		if bits.OnesCount(w.dsis) == 1 {
			w.listing() // early, to learn which objects to receive, and ever more rarely
		}
	case dsmcc.MessageDII:
		identification := dsmcc.Transaction(message.ID).Identification()
		if w.diis[identification] == nil {
			w.diis[identification] = &repeated{gaps: tr101290.ExpectFrom(now)}
		}
		w.mark(w.diis[identification], message, now)
		w.anyDII.Mark(now)
	}
}

func (w *carouselState) mark(r *repeated, message dsmcc.Message, now time.Duration) {
	digest := xxhash.Sum64(message.Body)
	if digest != r.digest {
		w.listed.Complete, w.changedAt, w.blockBytes = false, now, 0
		r.moduleBytes = moduleBytes(message)
	}
	if digest != r.digest && r.gaps.Seen() {
		w.changes++
		if message.Type == dsmcc.MessageDII && now-r.gaps.Last() > signallingLimit {
			r.gaps = tr101290.ExpectFrom(now) // the carousel did without it meanwhile
		}
	}
	r.digest = digest
	r.gaps.Mark(now)
}

// moduleBytes returns the size of all that a DII lists, and 0 for any other message.
func moduleBytes(message dsmcc.Message) (total int64) {
	if message.Type != dsmcc.MessageDII {
		return 0
	}
	dii, _ := message.DII() // a malformed one lists nothing
	for _, module := range dii.Modules {
		total += int64(module.Size)
	}
	return total
}

// listing returns the tree as far as it is known, and asks for its StreamEvent objects.
func (w *carouselState) listing() carousel.Listing {
	if w.listed.Complete {
		return w.listed
	}
	w.listed = w.receiver.Listing()
	objects := map[string]bool{}
	for _, entry := range w.listed.Entries {
		if entry.Kind == carousel.KindEvents {
			objects[entry.Path] = true
		}
	}
	if !maps.Equal(objects, w.eventObjects) {
		w.eventObjects = objects
		w.receiver.Refresh()
		w.listed = w.receiver.Listing()
	}
	return w.listed
}

// isCarousel is false for a PID that only carries another carousel's modules.
func (w *carouselState) isCarousel() bool { return w.dsis > 0 || w.listing().DataCarousel }

func (cs carousels) end() {
	for _, w := range cs {
		w.receiver.End()
		w.listed.Complete = false
	}
}

// listings returns those of the carousels, by PID.
func (cs carousels) listings() (listings []carousel.Listing) {
	for _, w := range cs {
		if w.isCarousel() {
			listings = append(listings, w.listing())
		}
	}
	slices.SortFunc(listings, func(a, b carousel.Listing) int { return cmp.Compare(a.PID, b.PID) })
	return listings
}

// dropWithdrawn forgets the carousels that have stopped, and that no PMT lists.
func (cs *carousels) dropWithdrawn(programs []tr101290.Program, now time.Duration) {
	*cs = slices.DeleteFunc(*cs, func(w *carouselState) bool {
		return now-w.lastSection > signallingLimit && !listsCarousel(programs, w.pid)
	})
}

func listsCarousel(programs []tr101290.Program, pid tsmux.PID) bool {
	for c := range components(programs) {
		if c.PID == pid && carriesCarousels(c) {
			return true
		}
	}
	return false
}

func carriesCarousels(c tsmux.Component) bool {
	return c.Type == tsmux.StreamTypeCarousel || c.Type == tsmux.StreamTypeDSMCC
}

func (cs carousels) startPeriod() {
	for _, w := range cs {
		w.dsi.gaps.StartPeriod()
		w.anyDII.StartPeriod()
		w.blocks.StartPeriod()
		maps.DeleteFunc(w.diis, func(_ uint16, dii *repeated) bool {
			return dii.gaps.Last() < w.anyDII.Last()-signallingLifetime
		})
		for _, dii := range w.diis {
			dii.gaps.StartPeriod()
		}
	}
}
