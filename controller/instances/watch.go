package instances

import (
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// watch follows one instance for [box.Pool.Watch]. It reports a change of members at once,
// and any other at the next tick.
type watch struct {
	order         wire.Order
	report        func(box.InstanceEvent)
	suitable      int              // kept up to date, since counting anew takes a pass over the audience
	reported      box.InstanceInfo // last
	stopObserving func()
}

// info describes an instance that a job can use.
func (r *Registry) info(id uuid.UUID) (box.InstanceInfo, error) {
	instance, err := r.Instance(id)
	switch {
	case err != nil || instance.Released:
		return box.InstanceInfo{}, box.ErrNoInstance
	case instance.Error != "":
		return box.InstanceInfo{}, invalid("%s", instance.Error)
	}
	return newInfo(instance.Image, instance.Suitable, r.Census.Totals()), nil
}

func newInfo(image box.Image, suitable int, totals census.Totals) box.InstanceInfo {
	info := box.InstanceInfo{Image: image, Suitable: suitable, Stale: totals.Behind}
	if totals.Settled {
		info.Audience = totals.Audience
	}
	return info
}

func (r *Registry) startWatch(id uuid.UUID, report func(box.InstanceEvent)) (*watch, error) {
	info, err := r.info(id)
	if err != nil {
		return nil, err
	}
	first := box.InstanceEvent{Info: &info}
	for status := range r.Census.Boxes() {
		if attributes, busy := census.BusyIn(id, box.Change{After: status}); busy {
			first.Members = append(first.Members, box.MemberChange{Box: status.ID, Attributes: attributes})
		}
	}
	report(first)
	w := &watch{order: r.records[id].Order(), report: report, suitable: info.Suitable, reported: info}
	w.stopObserving = r.addObserver(w.observe)
	r.watches = append(r.watches, w)
	return w, nil
}

func (r *Registry) stopWatch(w *watch) {
	w.stopObserving()
	r.watches = slices.DeleteFunc(r.watches, func(other *watch) bool { return other == w })
}

func (w *watch) observe(change box.Change) {
	if change.Before.Attributes != change.After.Attributes {
		w.suitable += w.countSuitable(change.After) - w.countSuitable(change.Before)
	}
	if attributes, concerns := census.BusyIn(w.order.Instance, change); concerns {
		w.report(box.InstanceEvent{Members: []box.MemberChange{{Box: change.After.ID, Attributes: attributes}}})
	}
}

func (w *watch) countSuitable(status box.Status) int {
	if status.Present() && w.order.Suits(status.Attributes) {
		return 1
	}
	return 0
}

func (r *Registry) updateWatches(counts []census.Headcount) {
	if len(r.watches) == 0 {
		return
	}
	totals := r.Census.Totals()
	open, empty := map[uuid.UUID]bool{}, map[uuid.UUID]bool{}
	for _, count := range counts {
		open[count.Order.Instance] = !count.Released
		empty[count.Order.Instance] = count.Busy+count.Loading+count.Leaving == 0
	}
	for _, w := range slices.Clone(r.watches) {
		if open[w.order.Instance] {
			info := newInfo(w.order.Image, w.suitable, totals)
			info.Taken = empty[w.order.Instance] && w.suitable > 0 && r.Census.Available(w.order.Instance) == 0
			w.reportInfo(info)
		} else {
			r.stopWatch(w)
			w.report(box.InstanceEvent{Err: box.ErrNoInstance})
		}
	}
}

func (w *watch) reportInfo(info box.InstanceInfo) {
	last := w.reported
	if info.Audience != last.Audience || info.Suitable != last.Suitable || info.Stale != last.Stale || info.Taken != last.Taken {
		w.reported = info
		w.report(box.InstanceEvent{Info: new(info)})
	}
}
