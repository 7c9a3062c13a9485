package backendtest

import (
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// standIn is the pool of a simulation's own boxes, which needs no broadcast or heartbeat.
type standIn struct{ *station }

func (h standIn) Opened() (opened []uuid.UUID) {
	for _, in := range h.instances {
		if in.spec.Job != uuid.Nil {
			opened = append(opened, in.spec.ID)
		}
	}
	return opened
}

func (h standIn) Send(id box.ID, message []byte) {
	b := h.byID[id]
	h.carry(b, func() { b.receive(message) })
}

func (h *station) find(id uuid.UUID) *instance {
	if i := slices.IndexFunc(h.instances, func(in *instance) bool { return in.spec.ID == id }); i >= 0 {
		return h.instances[i]
	}
	return nil
}

func (h standIn) Hold(spec backend.InstanceSpec) {
	if in := h.find(spec.ID); in != nil {
		in.spec.Size = spec.Size
	} else {
		h.instances = append(h.instances, &instance{spec: spec, evicted: map[box.ID]bool{}})
	}
	h.Attach(spec.ID)
	h.recompose()
}

func (h standIn) Attach(id uuid.UUID) {
	in := h.find(id)
	if in == nil {
		h.later(0, func() { h.scheduler.InstanceFailed(id, backend.ErrNotFound) })
	}
	if in == nil || h.watched[id] {
		return
	}
	h.watched[id] = true
	for _, b := range h.boxes {
		if b.instance == in && b.busy {
			b.report(b.attributes)
		}
	}
	h.tellSupply()
}

func (h standIn) Release(id uuid.UUID) {
	delete(h.watched, id)
	if in := h.find(id); in != nil && in.spec.Job != uuid.Nil {
		in.spec.Size = 0
		h.instances = slices.DeleteFunc(h.instances, func(other *instance) bool { return other == in })
		h.recompose()
	}
}

func (h standIn) Evict(instance uuid.UUID, id box.ID) {
	in, b := h.find(instance), h.byID[id]
	if in.evicted[id] = true; b.instance == in {
		b.reset()
	}
	h.recompose()
}

func (h *station) tellMembers(id uuid.UUID, changes []backend.MemberChange) {
	if h.watched[id] {
		h.later(0, func() { h.scheduler.Members(id, changes) })
	}
}

func (h *station) tellSupply() {
	for _, in := range h.instances {
		info := backend.InstanceInfo{Image: in.spec.Image}
		for _, b := range h.boxes {
			if !b.off {
				info.Audience++
			}
			if in.suits(b) {
				info.Suitable++
			}
		}
		h.later(0, func() { h.scheduler.Supply(in.spec.ID, info, nil) })
	}
}
