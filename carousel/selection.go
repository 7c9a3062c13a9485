package carousel

import (
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/tsmux"
)

// If the PID that the PMTs announce first carries blocks but no DSI, another carousel
// is selected after this many of its DSIs.
const maxRepeatsForAnnounced = 64

func (r *Receiver) selectedPID() tsmux.PID {
	if r.selected == nil {
		return 0
	}
	return r.selected.pid
}

// isOtherService reports whether a PID is known to belong to another service than the carousel.
func (r *Receiver) isOtherService(pid tsmux.PID) bool {
	return (r.treeKnown || r.config.PID != 0) && !r.programs.sameService(r.selectedPID(), pid)
}

func (r *Receiver) isCarousel(p *pidSignalling) bool { return p.dsi != nil || p.isOneLayer(r.ended) }

// selectCarousel selects the carousel that the PMTs announce first or, failing that,
// the first one that appears.
func (r *Receiver) selectCarousel() {
	if r.selected != nil {
		return
	}
	pid := r.programs.firstCarousel()
	announced := r.signalling.byPID[pid]
	candidates := r.signalling.pids
	if announced != nil {
		candidates = append([]*pidSignalling{announced}, candidates...)
	}
	for _, p := range candidates {
		waited := r.ended || p.repeats >= maxRepeatsForAnnounced || p.repeats >= conclusiveRepeats && announced == nil
		if r.isCarousel(p) && (pid == 0 || p == announced || waited) {
			r.selected, r.needsWalk = p, true
			return
		}
	}
	if r.ended && len(candidates) > 0 {
		// Select an incomplete carousel, so that the listing can say what it lacks.
		r.selected = candidates[max(0, slices.IndexFunc(candidates, func(p *pidSignalling) bool { return len(p.diis) > 0 }))]
	}
}

// selectNextCarousel skips a carousel that lacks ReceiverConfig.Holding, and selects the next, if there is one.
func (r *Receiver) selectNextCarousel() {
	pids := r.signalling.pids
	at := slices.Index(pids, r.selected)
	r.selected.skipped = true
	for _, p := range slices.Concat(pids[at+1:], pids[:at]) {
		if r.isCarousel(p) && !p.skipped {
			r.switchTo(p)
			return
		}
	}
}

// switchTo leaves the selected carousel for another, or for none. Its blocks become spare.
func (r *Receiver) switchTo(p *pidSignalling) {
	for _, m := range r.modules {
		r.unpinBlocks(m)
		r.repairs.markChanged(m.blockKey)
	}
	r.selected, r.receivedTree = p, receivedTree{generation: r.generation, delivered: r.delivered, needsWalk: true}
}

// handlePAT starts the search for ReceiverConfig.Holding again when the tuner has changed to another
// multiplex. No AIT is withdrawn, since the carousel is still on air where it was.
func (r *Receiver) handlePAT(section tsmux.Section) {
	if r.config.Holding == "" || r.config.PID != 0 || !section.Current() || section.Header().Number != 0 {
		return
	}
	pat, err := tsmux.ParsePAT(section)
	if err != nil {
		return
	}
	last := r.pat
	r.pat = pat
	if len(last.Programs) == 0 || sameMultiplex(last, pat) {
		return
	}
	r.switchTo(nil)
	r.confirmed, r.programs, r.seen = false, nil, seenTables{}
	r.signalling = signalling{byPID: map[tsmux.PID]*pidSignalling{}}
}

// sameMultiplex also compares the programs, because many multiplexers leave the stream's id at 1.
func sameMultiplex(a, b tsmux.PAT) bool {
	shared := slices.ContainsFunc(a.Programs, func(p tsmux.Program) bool { return p.Number != 0 && slices.Contains(b.Programs, p) })
	return a.TransportStreamID == b.TransportStreamID && (shared || slices.Equal(a.Programs, b.Programs))
}

// findDII returns the DII for a reference. Only the PMT maps association tags to
// PIDs. Without it, the selected PID is searched first, and then the others.
func (r *Receiver) findDII(ref biop.Reference) *receivedDII {
	selected := r.selected
	if pid := r.programs.resolve(selected.pid, ref.Tag); pid != 0 {
		if p := r.signalling.byPID[pid]; p != nil {
			return p.findDII(ref)
		}
		return selected.findDII(ref)
	}
	if dii := selected.findDII(ref); dii != nil {
		return dii
	}
	// Another PID may carry another carousel with the same ids, so the root's own
	// tag leads elsewhere only if the selected PID has no DII at all.
	rootElsewhere := len(selected.diis) == 0 && (r.ended || selected.repeats >= conclusiveRepeats)
	if ref.Tag == selected.root.Tag && !rootElsewhere {
		return nil
	}
	for _, p := range r.signalling.pids {
		if dii := p.findDII(ref); dii != nil {
			return dii
		}
	}
	return nil
}

// blocksPID returns where a module's blocks are, or 0 if they may be anywhere.
func (r *Receiver) blocksPID(ref biop.Reference, info biop.ModuleInfo, listedOn tsmux.PID) tsmux.PID {
	if !info.Tagged || info.Tag == ref.Tag {
		return listedOn
	}
	return r.programs.resolve(r.selected.pid, info.Tag)
}
