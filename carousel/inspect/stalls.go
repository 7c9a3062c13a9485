package inspect

import (
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// A directory that has not arrived after so many cycles' worth of blocks is not coming.
const directoryCycles = 10

// checkIntervals measures the DSI and the DIIs for as long as their PID carries anything,
// and the blocks for as long as a PMT lists it.
func (cs carousels) checkIntervals(programs []tr101290.Program, now time.Duration) []tr101290.Check {
	var dsi, dii, blocks tr101290.Worst
	for _, w := range cs {
		if w.dsis > 0 {
			dsi.Add(w.pid, w.dsi.gaps, w.lastSection)
		}
		for _, each := range w.diis {
			dii.Add(w.pid, each.gaps, each.gaps.Last())
			dii.Add(w.pid, w.anyDII, w.lastSection)
		}
		if !w.isCarousel() || w.cycleBytes() == 0 {
			continue
		}
		end := w.lastSection
		if listsCarousel(programs, w.pid) {
			end = now
		}
		blocks.Add(w.pid, w.blocks, end)
	}
	progress := blocks.Check("blocks", "Carousel blocks", signallingLimit)
	for _, w := range cs {
		if entry, stuck := w.stuckDirectory(now); stuck {
			progress.AddFault(tr101290.OnPID(w.pid), fmt.Sprintf("directory %q never arrives: %s", "/"+entry.Path, entry.Missing))
		}
	}
	return []tr101290.Check{dsi.Check("DSI", "DSI repetition", signallingLimit), dii.Check("DII", "DII repetition", signallingLimit), progress}
}

// cycleBytes returns the size of the modules that the DIIs list.
func (w *carouselState) cycleBytes() (total int64) {
	for _, dii := range w.diis {
		total += dii.moduleBytes
	}
	return total
}

// stuckDirectory returns a directory that is still missing long after the carousel last changed.
func (w *carouselState) stuckDirectory(now time.Duration) (carousel.Entry, bool) {
	cycle := w.cycleBytes()
	at := slices.IndexFunc(w.listed.Entries, func(e carousel.Entry) bool { return e.Kind == carousel.KindDirectory && e.Missing != "" })
	if w.dsis == 0 || at < 0 || now-w.changedAt <= signallingLimit || w.blockBytes <= directoryCycles*cycle || cycle == 0 {
		return carousel.Entry{}, false
	}
	return w.listed.Entries[at], true
}
