package provider

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/notify"
)

// An instance that has emptied ends without a box to tell of it, so watchers look this often.
const endCheck = time.Second

// pool gives the backend its boxes, from the controller.
type pool struct {
	controller *controller.Controller
}

func (p pool) Open(ctx context.Context, spec backend.InstanceSpec, blobs []box.Blob) error {
	if _, err := p.controller.Instance(spec.ID); err == nil {
		return p.Resize(ctx, spec.ID, spec.Size)
	}
	return translate(p.controller.Create(ctx, controller.Spec{
		ID: spec.ID, Image: spec.Image, Size: spec.Size, Require: spec.Require, Scale: spec.Scale,
		Labels: map[string]string{labelOwner: spec.Owner, labelJob: spec.Job.String()},
	}, blobs))
}

func (p pool) Resize(ctx context.Context, instance uuid.UUID, size int) error {
	return translate(p.controller.Resize(ctx, instance, size))
}

func (p pool) Release(ctx context.Context, instance uuid.UUID) error {
	return translate(p.controller.Release(ctx, instance))
}

func (p pool) Evict(_ context.Context, instance uuid.UUID, id box.ID) error {
	return translate(p.controller.Evict(instance, id))
}

func (p pool) Describe(_ context.Context, id uuid.UUID) (backend.InstanceInfo, error) {
	instance, err := p.controller.Instance(id)
	if instance.Released {
		err = controller.ErrNoInstance
	} else if instance.Error != "" {
		err = fmt.Errorf("%w: %s", backend.ErrInvalid, instance.Error)
	}
	info := backend.InstanceInfo{Image: instance.Image, Suitable: instance.Suitable, Stale: instance.Stale}
	if census := p.controller.Census(); census.Settled {
		info.Audience = census.Audience
	}
	return info, translate(err)
}

func (p pool) Opened(context.Context) ([]uuid.UUID, error) {
	var opened []uuid.UUID
	for _, instance := range p.controller.Instances() {
		if instance.Labels[labelJob] != "" && !instance.Released {
			opened = append(opened, instance.ID)
		}
	}
	return opened, nil
}

// Watch queues changes under the controller's lock, and reports them outside it.
func (p pool) Watch(ctx context.Context, instance uuid.UUID, report func([]backend.MemberChange)) error {
	var mu sync.Mutex
	var queue []backend.MemberChange
	queued := notify.New()
	stop := p.controller.Observe(func(change box.Change) {
		attributes, concerns := census.BusyIn(instance, change)
		if !concerns {
			return
		}
		mu.Lock()
		queue = append(queue, backend.MemberChange{Box: change.After.ID, Attributes: attributes})
		mu.Unlock()
		queued.Notify()
	})
	defer stop()

	ticker := time.NewTicker(endCheck)
	defer ticker.Stop()
	_, err := p.Describe(ctx, instance)
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			_, err = p.Describe(ctx, instance)
		case <-queued:
			mu.Lock()
			batch := queue
			queue = nil
			mu.Unlock()
			report(batch)
		}
	}
	return err
}
