package instances

import (
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
)

// watch follows one instance for [box.Pool.Watch].
type watch struct {
	instance uuid.UUID
	report   func(box.InstanceEvent)
	reported box.InstanceInfo // last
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
	return newInfo(instance.Image, instance.Suitable, r.Centre.Totals()), nil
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
	report(box.InstanceEvent{Info: &info, Members: r.Centre.Watch(id)})
	w := &watch{instance: id, report: report, reported: info}
	r.watches = append(r.watches, w)
	return w, nil
}

func (r *Registry) stopWatch(w *watch) {
	r.watches = slices.DeleteFunc(r.watches, func(other *watch) bool { return other == w })
	if !slices.ContainsFunc(r.watches, func(other *watch) bool { return other.instance == w.instance }) {
		r.Centre.Unwatch(w.instance)
	}
}

func (r *Registry) reportMember(instance uuid.UUID, change box.MemberChange) {
	for _, w := range r.watches {
		if w.instance == instance {
			w.report(box.InstanceEvent{Members: []box.MemberChange{change}})
		}
	}
}

func (r *Registry) updateWatches(counts []centre.Headcount) {
	if len(r.watches) == 0 {
		return
	}
	totals := r.Centre.Totals()
	for _, w := range slices.Clone(r.watches) {
		i := slices.IndexFunc(counts, func(count centre.Headcount) bool { return count.Order.Instance == w.instance })
		if i < 0 || counts[i].Released {
			r.stopWatch(w)
			w.report(box.InstanceEvent{Err: box.ErrNoInstance})
			continue
		}
		count := &counts[i]
		info := newInfo(count.Order.Image, count.Suitable, totals)
		info.Taken = count.Busy+count.Loading+count.Leaving == 0 && count.Suitable > 0 && count.Available == 0
		w.reportInfo(info)
	}
}

func (w *watch) reportInfo(info box.InstanceInfo) {
	last := w.reported
	if info.Audience != last.Audience || info.Suitable != last.Suitable || info.Stale != last.Stale || info.Taken != last.Taken {
		w.reported = info
		w.report(box.InstanceEvent{Info: new(info)})
	}
}
