package sched

import (
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/box"
)

const (
	poolRetry   = time.Second
	unknownSize = -1
)

// reconciler calls the pool until an instance is as the scheduler last asked for. It makes
// one call at a time, so the sizes that are asked for meanwhile collapse into the latest.
type reconciler struct {
	s        *Scheduler
	id       uuid.UUID
	owned    bool      // the scheduler sizes and releases it; a user's instance is only watched
	instance *instance // nil once it is to be released

	// What is wanted.
	spec      box.InstanceSpec
	evictions []box.ID

	// What the pool has confirmed.
	opened   bool
	size     int
	watching bool
	released bool

	watch   *ops.WatchInstance // from the time that it is requested
	calling bool
	retryAt time.Time
}

// newReconciler makes no call yet. If inherited, an earlier scheduler has opened the instance.
func (s *Scheduler) newReconciler(id uuid.UUID, owned, inherited bool) *reconciler {
	r := &reconciler{s: s, id: id, owned: owned, opened: inherited, size: unknownSize}
	s.reconcilers = append(s.reconcilers, r)
	return r
}

// ReleaseOrphans releases the instances that an earlier scheduler left and that no
// job has taken over.
func (s *Scheduler) ReleaseOrphans() {
	for _, id := range s.orphans {
		s.releaseInherited(id)
	}
	s.orphans = nil
}

func (s *Scheduler) releaseInherited(id uuid.UUID) { s.newReconciler(id, true, true).release() }

// Releasing reports whether the release of an instance waits for a call to the pool.
// A driver that stops may wait for that; otherwise the next scheduler releases it.
func (s *Scheduler) Releasing() bool {
	return slices.ContainsFunc(s.reconcilers, func(r *reconciler) bool { return r.instance == nil && r.calling })
}

func (r *reconciler) setSpec(spec box.InstanceSpec) {
	r.spec = spec
	r.step()
}

func (r *reconciler) evict(id box.ID) {
	r.evictions = append(r.evictions, id)
	r.step()
}

func (r *reconciler) release() {
	r.instance, r.retryAt = nil, time.Time{}
	r.step()
}

// step makes the next call, if one is needed and may be made now.
func (r *reconciler) step() {
	switch {
	case r.calling || r.s.now.Before(r.retryAt):
	case r.instance == nil:
		r.stepRelease()
	case r.owned && r.spec.Size != r.size:
		r.applySize()
	case !r.watching:
		r.watch = &ops.WatchInstance{Instance: r.id, Report: r.handleEvent}
		r.call(r.watch, func() { r.watching = true })
	case len(r.evictions) > 0:
		r.call(ops.EvictBox{Instance: r.id, Box: r.evictions[0]}, func() { r.evictions = r.evictions[1:] })
	}
}

func (r *reconciler) applySize() {
	size := r.spec.Size
	var op ops.Op = ops.ResizeInstance{Instance: r.id, Size: size}
	if !r.opened {
		op = ops.OpenInstance{Spec: r.spec}
	}
	r.size = unknownSize // a call that fails may still have had its effect
	r.call(op, func() { r.opened, r.size = true, size })
}

func (r *reconciler) stepRelease() {
	switch {
	case r.owned && !r.released:
		r.call(ops.ReleaseInstance{Instance: r.id}, func() { r.released = true })
	case r.watching:
		r.call(ops.UnwatchInstance{Watch: r.watch}, func() { r.watching, r.watch = false, nil })
	default:
		r.s.reconcilers = remove(r.s.reconcilers, r)
	}
}

func (r *reconciler) call(op ops.Op, succeeded func()) {
	r.calling = true
	r.s.batch.Pool = append(r.s.batch.Pool, ops.Request{Op: op, Done: func(err error) {
		if err == nil {
			succeeded()
		}
		r.handleResult(err)
		r.calling = false
		r.step()
	}})
}

func (r *reconciler) handleResult(err error) {
	in := r.instance
	switch {
	case err == nil && in != nil:
		in.poolError = nil
	case err == nil:
	case in == nil && errors.Is(err, box.ErrNoInstance):
		r.released = true
	case in == nil:
		r.retryAt = r.s.now.Add(poolRetry)
	case errors.Is(err, box.ErrNoInstance) || errors.Is(err, box.ErrInvalidInstance):
		in.failJobs(err)
	default:
		in.poolError, r.retryAt = err, r.s.now.Add(poolRetry)
	}
}

func (r *reconciler) handleEvent(event box.InstanceEvent) {
	in := r.instance
	if in == nil {
		return
	}
	if event.Info != nil {
		in.info, in.hasInfo = *event.Info, true
	}
	for _, change := range event.Members {
		in.updateNode(change)
	}
	if event.Err != nil {
		in.failJobs(event.Err)
	}
}

func remove[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}
