package carousel

import (
	"maps"
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
)

// review takes stock once nothing is left to attend to.
func (r *Receiver) review() {
	settled, whole := r.takeStock()
	r.settled = settled
	if r.reviewRepairs(); !settled || len(r.queue) > 0 {
		return
	}
	if !r.confirmed {
		r.moveOn()
		return
	}
	for m := range r.finished {
		if m.spent {
			r.store.emptyIf(m.subject, func(v variant) bool { return v.version == m.version })
		}
	}
	clear(r.finished)
	r.reportRemovals()
	if whole && r.changed && !r.outdated {
		if r.changed = false; r.config.OnComplete != nil {
			r.config.OnComplete()
		}
	}
}

func (r *Receiver) takeStock() (settled, whole bool) {
	settled, whole = r.rooted && len(r.unlisted) == 0, true
	for _, m := range r.modules {
		whole = whole && !m.lacking
		settled = settled && !m.hidesNames
	}
	return settled, whole
}

func (r *Receiver) reportRemovals() {
	if r.swept {
		return
	}
	r.swept = true
	for _, path := range slices.Sorted(maps.Keys(r.delivered)) {
		if e := r.entries[path]; e != nil && e.ref.Kind == biop.File && e.refusal == "" {
			continue
		}
		delete(r.delivered, path)
		if r.changed = true; r.config.OnRemove != nil {
			r.config.OnRemove(path)
		}
	}
}
