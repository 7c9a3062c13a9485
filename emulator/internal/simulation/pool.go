package simulation

import (
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// Calls between scheduler and controller take a moment, so a crash can fall between them.
	handover  = time.Millisecond
	pollEvery = time.Second
)

// later runs f unless the station has crashed by then.
func (s *station) later(d time.Duration, f func()) {
	s.After(d, func() {
		if s.station == s {
			f()
		}
	})
}

func (s *station) Send(id box.ID, message []byte) {
	p := s.places[id]
	s.carry(p, &p.down, wire.Leases, message, func() { p.tuner.lease(id, message) })
}

func (s *station) Opened() (opened []uuid.UUID) {
	for count := range s.sizer.Headcounts() {
		if s.ofJobs[count.Order.Instance] {
			opened = append(opened, count.Order.Instance)
		}
	}
	return opened
}

func (s *station) Hold(spec backend.InstanceSpec) {
	s.later(handover, func() {
		s.change(func(sizer *census.Census) error {
			if s.ofJobs[spec.ID] {
				return sizer.Resize(spec.ID, spec.Size)
			}
			s.ofJobs[spec.ID] = true
			return sizer.Open(wire.Order{Instance: spec.ID, Image: spec.Image, Require: spec.Require, Scale: spec.Scale}, spec.Size, time.Time{})
		})
	})
	s.Attach(spec.ID)
}

func (s *station) Attach(id uuid.UUID) {
	s.later(handover, func() {
		if s.watched[id] {
			return
		}
		s.watched[id] = true
		for status := range s.sizer.Boxes() {
			s.tell(id, box.Change{After: status})
		}
		s.poll(id)
	})
}

func (s *station) Release(id uuid.UUID) {
	s.later(handover, func() {
		if delete(s.watched, id); s.ofJobs[id] {
			s.change(func(sizer *census.Census) error { return sizer.Release(id) })
		}
	})
}

func (s *station) Evict(instance uuid.UUID, id box.ID) {
	s.later(handover, func() { s.check(s.sizer.Evict(instance, id)) })
}

func (s *station) poll(id uuid.UUID) {
	switch count, listed := s.headcount(id); {
	case !s.watched[id]:
	case !listed || count.Released:
		s.backend.Scheduler().InstanceFailed(id, backend.ErrNotFound)
	default:
		info := backend.InstanceInfo{Image: count.Order.Image, Suitable: s.sizer.Suitable(id)}
		if totals := s.sizer.Totals(); totals.Settled {
			info.Audience = totals.Audience
		}
		s.backend.Scheduler().Supply(id, info, nil)
		s.later(pollEvery, func() { s.poll(id) })
	}
}

func (s *station) observe(change box.Change) {
	s.tell(change.Before.Instance, change)
	if change.After.Instance != change.Before.Instance {
		s.tell(change.After.Instance, change)
	}
}

func (s *station) tell(instance uuid.UUID, change box.Change) {
	attributes, concerns := census.BusyIn(instance, change)
	if !concerns {
		return
	}
	id := change.After.ID
	if other, busy := s.busyIn[id]; busy && other != instance {
		s.failf("the station has box %s in both %s and %s", id, other, instance)
	}
	if s.busyIn[id] = instance; attributes == nil {
		delete(s.busyIn, id)
	}
	if s.watched[instance] {
		s.later(0, func() {
			s.backend.Scheduler().Members(instance, []backend.MemberChange{{Box: id, Attributes: attributes}})
		})
	}
}
