package instances

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
)

// The labels that say who an instance is for. Only those of a [box.Pool] have a job.
const (
	LabelOwner = "owner"
	LabelJob   = "job"
)

var errWithdrawing = errors.New("an earlier attempt to open it is still being withdrawn")

// Pool returns the instances as a backend uses them.
func (p *Publisher) Pool() box.Pool { return pool{p} }

type pool struct{ publisher *Publisher }

func (p pool) Open(ctx context.Context, spec box.InstanceSpec, blobs []box.Blob) error {
	existing, err := p.publisher.Lock().Instance(spec.ID)
	p.publisher.Unlock()
	switch {
	case err == nil && existing.Released: // by a Create whose commit failed
		return errWithdrawing
	case err == nil:
		return p.Resize(ctx, spec.ID, spec.Size)
	}
	return poolError(p.publisher.Create(ctx, Spec{
		ID: spec.ID, Image: spec.Image, Size: spec.Size, Require: spec.Require, Scale: spec.Scale,
		Labels: map[string]string{LabelOwner: spec.Owner, LabelJob: spec.Job.String()},
	}, blobs))
}

func (p pool) Resize(ctx context.Context, instance uuid.UUID, size int) error {
	return poolError(p.publisher.Resize(ctx, instance, size))
}

func (p pool) Release(ctx context.Context, instance uuid.UUID) error {
	return poolError(p.publisher.Release(ctx, instance))
}

func (p pool) Evict(_ context.Context, instance uuid.UUID, id box.ID) error {
	return poolError(p.publisher.Evict(instance, id))
}

func (p pool) Watch(_ context.Context, instance uuid.UUID, report func(box.InstanceEvent)) (stop func(), err error) {
	r := p.publisher.Lock()
	defer p.publisher.Unlock()
	w, err := r.startWatch(instance, report)
	if err != nil {
		return nil, err
	}
	return func() {
		defer p.publisher.Unlock()
		p.publisher.Lock().stopWatch(w)
	}, nil
}

func (p pool) Describe(_ context.Context, instance uuid.UUID) (box.InstanceInfo, error) {
	r := p.publisher.Lock()
	defer p.publisher.Unlock()
	return r.info(instance)
}

func (p pool) Opened(context.Context) (opened []uuid.UUID, err error) {
	r := p.publisher.Lock()
	defer p.publisher.Unlock()
	for _, instance := range r.Instances() {
		if instance.Labels[LabelJob] != "" && !instance.Released {
			opened = append(opened, instance.ID)
		}
	}
	return opened, nil
}

// poolError gives the census's errors the kinds that a backend knows.
func poolError(err error) error {
	switch {
	case errors.Is(err, centre.ErrNoInstance):
		return box.ErrNoInstance
	case errors.Is(err, centre.ErrTooManyInstances):
		return invalid("%w", err)
	}
	return err
}
