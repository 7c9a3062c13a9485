package carousel

import (
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/tsmux"
)

// How many of another carousel's DSIs go by before the one announced first is
// given up, although its PID carries blocks.
const longPatience = 64

func (r *Receiver) homePID() tsmux.PID {
	if r.home == nil {
		return 0
	}
	return r.home.pid
}

// isForeign reports whether blocks on a PID are known to be of no use.
func (r *Receiver) isForeign(pid tsmux.PID) bool {
	return (r.settled || r.config.PID != 0) && !r.programs.together(r.homePID(), pid)
}

func (r *Receiver) isCarousel(t *track) bool { return t.dsi != nil || t.oneLayer(r.ended) }

// choose settles on the carousel that the PMTs announce first or, failing
// that, on the first one to show itself.
func (r *Receiver) choose() {
	if r.home != nil {
		return
	}
	pid := r.programs.firstCarousel()
	announced := r.catalog.byPID[pid]
	candidates := r.catalog.tracks
	if announced != nil {
		candidates = append([]*track{announced}, candidates...)
	}
	for _, t := range candidates {
		waited := r.ended || t.repeats >= longPatience || t.repeats >= patience && announced == nil
		if r.isCarousel(t) && (pid == 0 || t == announced || waited) {
			r.home, r.outdated = t, true
			return
		}
	}
	if r.ended && len(candidates) > 0 {
		// If only to say what it lacks.
		r.home = candidates[max(0, slices.IndexFunc(candidates, func(t *track) bool { return len(t.diis) > 0 }))]
	}
}

// moveOn tries the next carousel, if there is one, in search of ReceiverConfig.Holding.
func (r *Receiver) moveOn() {
	tracks := r.catalog.tracks
	at := slices.Index(tracks, r.home)
	r.home.passed = true
	for _, t := range slices.Concat(tracks[at+1:], tracks[:at]) {
		if r.isCarousel(t) && !t.passed {
			for _, m := range r.modules {
				r.release(m)
				r.repairs.touch(m.subject)
			}
			r.home, r.mount = t, mount{generation: r.generation, delivered: r.delivered, outdated: true}
			return
		}
	}
}

// findListing returns the DII for a reference. Tags mean PIDs only through the
// PMT; without one, a module is looked for at home first.
func (r *Receiver) findListing(ref biop.Reference) *index {
	home := r.home
	if pid := r.programs.resolve(home.pid, ref.Tag); pid != 0 {
		if t := r.catalog.byPID[pid]; t != nil {
			return t.listing(ref)
		}
		return home.listing(ref)
	}
	if x := home.listing(ref); x != nil {
		return x
	}
	// Another PID may well have another carousel with the same ids.
	rootIsAway := len(home.diis) == 0 && (r.ended || home.repeats >= patience)
	if ref.Tag == home.root.Tag && !rootIsAway {
		return nil
	}
	for _, t := range r.catalog.tracks {
		if x := t.listing(ref); x != nil {
			return x
		}
	}
	return nil
}

// blocksPID returns where a module's blocks are, or 0 if they may be anywhere.
func (r *Receiver) blocksPID(ref biop.Reference, info biop.ModuleInfo, listedOn tsmux.PID) tsmux.PID {
	if !info.Tagged || info.Tag == ref.Tag {
		return listedOn
	}
	return r.programs.resolve(r.home.pid, info.Tag)
}
