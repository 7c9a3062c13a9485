package engine

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/notify"
)

const pollEvery = time.Second

// keeper makes the pool's blocking calls for one instance, until what the pool has
// is what the scheduler last asked for.
type keeper struct {
	*Engine
	id      uuid.UUID
	changed notify.Signal

	// The engine's lock guards these.
	spec      *backend.InstanceSpec // nil for an instance of the user's
	evictions []box.ID
	released  bool

	size int // that the pool has been told, or -1
}

func (h host) keeperOf(id uuid.UUID) *keeper {
	k := h.keepers[id]
	if k == nil {
		k = &keeper{Engine: h.Engine, id: id, changed: notify.New(), size: -1}
		h.keepers[id] = k
		h.goroutines.Go(k.run)
	}
	k.changed.Notify()
	return k
}

func (h host) Hold(spec backend.InstanceSpec) { h.keeperOf(spec.ID).spec = &spec }

func (h host) Attach(id uuid.UUID) { h.keeperOf(id) }

func (h host) Evict(instance uuid.UUID, id box.ID) {
	k := h.keeperOf(instance)
	k.evictions = append(k.evictions, id)
}

func (h host) Release(id uuid.UUID) {
	_, known := h.keepers[id]
	k := h.keeperOf(id)
	if !known {
		k.spec = &backend.InstanceSpec{ID: id} // an earlier engine opened it
	}
	k.released = true
	delete(h.keepers, id)
	h.owed.Add(1)
}

// tell passes news of the instance to the scheduler, while that still wants it.
func (k *keeper) tell(news func()) {
	k.with(func() {
		if !k.released {
			news()
		}
	})
}

func (k *keeper) run() {
	watching, stopWatching := context.WithCancel(k.ctx)
	k.maintain(watching)
	stopWatching()
	k.mu.Lock()
	released, owned := k.released, k.spec != nil
	k.mu.Unlock()
	if !released {
		return
	}
	defer k.owed.Done()
	for owned && k.ctx.Err() == nil {
		err := k.config.Pool.Release(k.ctx, k.id)
		if err == nil || errors.Is(err, backend.ErrNotFound) {
			return
		}
		k.config.Log.Warn().Err(err).Stringer("instance", k.id).Msg("releasing an instance failed; trying again")
		k.pause(pollEvery)
	}
}

// maintain returns when the instance is released, or the engine has halted.
func (k *keeper) maintain(watching context.Context) {
	watched := false
	for poll := time.After(0); ; {
		select {
		case <-k.changed:
		case <-poll:
		case <-k.ctx.Done():
			k.halt(k.Err()) // so that no release follows unseen
			return
		}
		k.mu.Lock()
		spec, evictions, released := k.spec, k.evictions, k.released
		k.mu.Unlock()
		if released {
			return
		}
		err := k.reconcile(spec, evictions)
		if err == nil && !watched {
			watched = true
			k.goroutines.Go(func() { k.watch(watching) })
		}
		asked := time.Now()
		k.describe(err)
		// Counting a large audience takes time, and may have a fiftieth of it.
		poll = time.After(max(pollEvery, 50*time.Since(asked)))
	}
}

func (k *keeper) reconcile(spec *backend.InstanceSpec, evictions []box.ID) (err error) {
	switch {
	case spec == nil || spec.Size == k.size:
	case k.size < 0:
		err = k.open(*spec)
	default:
		err = k.config.Pool.Resize(k.ctx, k.id, spec.Size)
	}
	if err != nil || spec == nil {
		return err
	}
	k.size = spec.Size
	for _, id := range evictions {
		if err := k.config.Pool.Evict(k.ctx, k.id, id); err != nil {
			return err
		}
		k.mu.Lock()
		k.evictions = k.evictions[1:]
		k.mu.Unlock()
	}
	return nil
}

func (k *keeper) open(spec backend.InstanceSpec) error {
	if _, err := k.config.Pool.Describe(k.ctx, k.id); err == nil { // an earlier engine opened it
		return k.config.Pool.Resize(k.ctx, k.id, spec.Size)
	}
	var blobs []box.Blob
	for _, digest := range spec.Image.Digests() {
		blob, err := k.store.Blobs.Load(k.ctx, digest)
		if err != nil {
			return err
		}
		blobs = append(blobs, blob)
	}
	return k.config.Pool.Open(k.ctx, spec, blobs)
}

func (k *keeper) describe(err error) {
	var info backend.InstanceInfo
	if err == nil {
		info, err = k.config.Pool.Describe(k.ctx, k.id)
	}
	k.report(info, err)
}

func (k *keeper) report(info backend.InstanceInfo, err error) {
	k.tell(func() {
		if errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrNotFound) {
			k.scheduler.InstanceFailed(k.id, err)
		} else {
			k.scheduler.Supply(k.id, info, err)
		}
	})
}

func (k *keeper) watch(ctx context.Context) {
	for {
		err := k.config.Pool.Watch(ctx, k.id, func(changes []backend.MemberChange) {
			k.tell(func() { k.scheduler.Members(k.id, changes) })
		})
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			err = backend.ErrNotFound
		}
		k.report(backend.InstanceInfo{}, err)
		k.tell(func() { k.scheduler.ForgetMembers(k.id) })
		k.pause(pollEvery)
	}
}
