package carousel

import (
	"maps"
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
)

// review takes stock once nothing is left to attend to.
func (r *Receiver) review() {
	r.settled = r.rooted && len(r.unlisted) == 0 && len(r.hidingNames) == 0
	if r.reviewRepairs(); !r.settled || len(r.queue) > 0 {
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
	if len(r.lacking) == 0 && r.changed && !r.outdated {
		if r.changed = false; r.config.OnComplete != nil {
			r.config.OnComplete()
		}
	}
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
