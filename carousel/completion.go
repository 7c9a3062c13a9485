package carousel

import (
	"maps"
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
)

// checkCompletion runs when no module is queued. Once every directory is known, it frees the
// blocks that are no longer needed, and reports removals and completion.
func (r *Receiver) checkCompletion() {
	r.treeKnown = r.hasRoot && len(r.unlisted) == 0 && len(r.missingDirectory) == 0
	r.updateRepairs()
	if !r.treeKnown || len(r.queue) > 0 {
		return
	}
	if !r.confirmed {
		r.selectNextCarousel()
		return
	}
	for m := range r.finished {
		if m.exhausted {
			r.store.discardSpare(m.blockKey, func(v variant) bool { return v.version == m.version })
		}
	}
	clear(r.finished)
	r.reportRemovals()
	if len(r.incomplete) == 0 && r.changed && !r.needsWalk {
		r.changed = false
		if r.config.OnComplete != nil {
			r.config.OnComplete()
		}
	}
}

func (r *Receiver) reportRemovals() {
	if r.removalsReported {
		return
	}
	r.removalsReported = true
	for _, path := range slices.Sorted(maps.Keys(r.delivered)) {
		if e := r.entries[path]; e != nil && e.ref.Kind == biop.File && e.refusal == "" {
			continue
		}
		delete(r.delivered, path)
		r.changed = true
		if r.config.OnRemove != nil {
			r.config.OnRemove(path)
		}
	}
}
