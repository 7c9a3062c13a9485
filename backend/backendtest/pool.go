package backendtest

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// pool has the simulation's own boxes, and needs no broadcast or heartbeat.
type pool struct{ s *Simulation }

type instance struct {
	spec    backend.InstanceSpec
	size    int // the boxes that it has
	evicted map[box.ID]bool
	watcher func(box.InstanceEvent) // a scheduler has at most one
}

// Provision makes an instance of the user's, for [backend.JobSpec.Instance].
func (s *Simulation) Provision(image box.Image, size int) uuid.UUID {
	spec := backend.InstanceSpec{ID: s.newID(), Image: image, Size: size}
	s.instances = append(s.instances, &instance{spec: spec})
	s.rebalance()
	return spec.ID
}

// Instances returns the open instances, the oldest first, with their sizes as asked.
func (s *Simulation) Instances() []backend.InstanceSpec {
	specs := make([]backend.InstanceSpec, len(s.instances))
	for i, in := range s.instances {
		specs[i] = in.spec
	}
	return specs
}

func (p pool) find(id uuid.UUID) *instance {
	for _, in := range p.s.instances {
		if in.spec.ID == id {
			return in
		}
	}
	return nil
}

func (p pool) change(id uuid.UUID, edit func(*instance)) error {
	in := p.find(id)
	if in == nil {
		return box.ErrNoInstance
	}
	edit(in)
	p.s.rebalance()
	return nil
}

func (p pool) Open(ctx context.Context, spec backend.InstanceSpec, _ []box.Blob) error {
	if p.find(spec.ID) == nil {
		p.s.instances = append(p.s.instances, &instance{spec: spec, evicted: map[box.ID]bool{}})
	}
	return p.Resize(ctx, spec.ID, spec.Size)
}

func (p pool) Resize(_ context.Context, id uuid.UUID, size int) error {
	return p.change(id, func(in *instance) { in.spec.Size = size })
}

func (p pool) Release(_ context.Context, id uuid.UUID) error {
	return p.change(id, func(in *instance) {
		in.report(box.InstanceEvent{Err: box.ErrNoInstance})
		in.spec.Size, in.watcher = 0, nil
		p.s.instances = slices.DeleteFunc(p.s.instances, func(other *instance) bool { return other == in })
	})
}

func (p pool) Evict(_ context.Context, id uuid.UUID, evicted box.ID) error {
	return p.change(id, func(in *instance) {
		in.evicted[evicted] = true
		if b := p.s.byID[evicted]; b.instance == in {
			b.reset()
		}
	})
}

func (p pool) Watch(_ context.Context, id uuid.UUID, report func(box.InstanceEvent)) (stop func(), err error) {
	in := p.find(id)
	if in == nil {
		return nil, box.ErrNoInstance
	}
	first := box.InstanceEvent{Info: new(p.s.describe(in))}
	for _, b := range p.s.boxes {
		if b.instance == in && b.busy {
			first.Members = append(first.Members, backend.MemberChange{Box: b.ID, Attributes: b.attributes})
		}
	}
	in.watcher = report
	report(first)
	return func() { in.watcher = nil }, nil
}

func (p pool) Describe(_ context.Context, id uuid.UUID) (backend.InstanceInfo, error) {
	in := p.find(id)
	if in == nil {
		return backend.InstanceInfo{}, box.ErrNoInstance
	}
	return p.s.describe(in), nil
}

func (p pool) Opened(context.Context) (opened []uuid.UUID, err error) {
	for _, in := range p.s.instances {
		if in.spec.Job != uuid.Nil {
			opened = append(opened, in.spec.ID)
		}
	}
	return opened, nil
}

func (s *Simulation) describe(in *instance) backend.InstanceInfo {
	info := backend.InstanceInfo{Image: in.spec.Image}
	available := false
	for _, b := range s.boxes {
		if !b.off {
			info.Audience++
		}
		if in.suits(b) {
			info.Suitable++
			available = available || b.instance == nil || b.instance == in
		}
	}
	info.Taken = info.Suitable > 0 && !available
	return info
}

func (in *instance) suits(b *Box) bool {
	_, runs := in.spec.Image.PlatformFor(b.attributes)
	return runs && !b.off && !in.evicted[b.ID] && in.spec.Require.MetBy(b.attributes)
}

func (in *instance) report(event box.InstanceEvent) {
	if in.watcher != nil {
		in.watcher(event)
	}
}

// rebalance resets the boxes that instances have too many of, and wakes the missing ones.
func (s *Simulation) rebalance() {
	for _, b := range slices.Backward(s.boxes) {
		if in := b.instance; in != nil && in.size > in.spec.Size {
			b.reset()
		}
	}
	for _, in := range s.instances {
		if in.size < in.spec.Size {
			s.fill(in)
		}
		in.report(box.InstanceEvent{Info: new(s.describe(in))})
	}
}

func (s *Simulation) fill(in *instance) {
	free := slices.DeleteFunc(slices.Clone(s.boxes), func(b *Box) bool { return b.instance != nil || !in.suits(b) })
	slices.SortStableFunc(free, func(a, b *Box) int {
		return cmp.Compare(in.spec.Scale.Sum(a.attributes), in.spec.Scale.Sum(b.attributes))
	})
	for _, b := range free[:min(len(free), in.spec.Size-in.size)] {
		b.wake(in)
	}
}
