package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/engine"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/internal/images"
)

// minLifetime catches a lifetime that was meant as seconds.
const minLifetime = 10 * time.Millisecond

// Provider is the [API] of a station in this process.
type Provider struct {
	jobs
	blobs
	engine     *engine.Engine
	controller *controller.Controller
	audience   *Audience
	checking   *semaphore.Weighted
}

// These names keep the embedded fields unexported, so that no caller can bypass the checks.
type (
	jobs  = backend.Jobs
	blobs = backend.Blobs
)

var _ API = (*Provider)(nil)

// Open starts a backend that takes its boxes from c. It sets the Pool, Relay, Blobs, Defaults and KeepBlobs of config.
func Open(ctx context.Context, c *controller.Controller, config engine.Config) (*Provider, error) {
	config.Pool, config.Relay, config.Blobs, config.Defaults = c.Pool(), c.Relay(), c.Blobs(), defaultPlugins
	config.KeepBlobs = func() (digests []box.Digest) { // a job may come to use a provisioned instance
		for _, instance := range c.Instances() {
			if instance.Labels[instances.LabelJob] == "" && !instance.Released {
				digests = append(digests, instance.Image.Digests()...)
			}
		}
		return digests
	}
	e, err := engine.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Provider{jobs: e, blobs: e, engine: e, controller: c, audience: NewAudience(c), checking: semaphore.NewWeighted(maxChecking)}, nil
}

// Close stops the backend. Jobs and instances stay stored.
func (p *Provider) Close() {
	p.audience.finder.close()
	p.engine.Close()
}

// Done is closed when the backend has stopped.
func (p *Provider) Done() <-chan struct{} { return p.engine.Done() }

// Err says why the backend has stopped, and is nil until then.
func (p *Provider) Err() error { return p.engine.Err() }

// Measure returns a blob's size. Unlike Size, it does not keep the blob for longer.
func (p *Provider) Measure(ctx context.Context, digest box.Digest) (int64, error) {
	return p.engine.Measure(ctx, digest)
}

// CreateInstance implements [API].
func (p *Provider) CreateInstance(ctx context.Context, request InstanceRequest) (Instance, error) {
	if request.Size < 1 {
		return Instance{}, fmt.Errorf("%w: an instance needs a size of at least 1", backend.ErrInvalid)
	}
	if request.Lifetime != 0 && request.Lifetime < minLifetime {
		return Instance{}, fmt.Errorf("%w: a lifetime of %v is too short: give at least %v, which in JSON is %[3]d nanoseconds", backend.ErrInvalid, request.Lifetime, minLifetime)
	}
	if err := request.Names.Validate(); err != nil {
		return Instance{}, err
	}
	spec := controller.Spec{
		ID: uuid.New(), Image: request.Image, Size: request.Size, Require: request.Require, Scale: request.Scale,
		Labels: labelsOf(&request),
	}
	if request.Lifetime > 0 {
		spec.Expires = time.Now().Add(request.Lifetime)
	}
	if err := p.checking.Acquire(ctx, 1); err != nil {
		return Instance{}, err
	}
	defer p.checking.Release(1)
	var blobs []box.Blob
	contents := map[box.Digest][]byte{}
	err := images.Check(request.Image, func(digest box.Digest) ([]byte, error) {
		content, err := p.readBlob(ctx, digest)
		blobs, contents[digest] = append(blobs, box.Blob{Digest: digest, Bytes: content}), content
		return content, err
	})
	if err == nil {
		err = p.checkPieces(ctx, request.Image, contents)
	}
	if err != nil {
		return Instance{}, fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	}
	if err := p.controller.Create(ctx, spec, blobs); err != nil {
		return Instance{}, translate(err)
	}
	return p.Instance(ctx, spec.ID)
}

// ResizeInstance implements [API].
func (p *Provider) ResizeInstance(ctx context.Context, id uuid.UUID, size int) error {
	if err := p.checkProvisioned(ctx, id); err != nil {
		return err
	}
	return translate(p.controller.Resize(ctx, id, size))
}

// ReleaseInstance implements [API].
func (p *Provider) ReleaseInstance(ctx context.Context, id uuid.UUID) error {
	if err := p.checkProvisioned(ctx, id); err != nil {
		return err
	}
	return translate(p.controller.Release(ctx, id))
}

func (p *Provider) checkProvisioned(ctx context.Context, id uuid.UUID) error {
	instance, err := p.Instance(ctx, id)
	if err == nil && instance.Job != uuid.Nil {
		return fmt.Errorf("%w: job %s sizes this instance itself: cancel the job to free it", backend.ErrInvalid, instance.Job)
	}
	return err
}

// Overview implements [API].
func (p *Provider) Overview(context.Context) (Overview, error) {
	return Overview{p.controller.Census(), p.controller.Broadcast(), p.controller.Cells(), p.controller.Channels()}, nil
}

// DrainCell is [controller.Controller.DrainCell].
func (p *Provider) DrainCell(ctx context.Context, shards box.Shards, drained bool) error {
	return translate(p.controller.DrainCell(ctx, shards, drained))
}

// RemoveCell is [controller.Controller.RemoveCell].
func (p *Provider) RemoveCell(ctx context.Context, shards box.Shards) error {
	return translate(p.controller.RemoveCell(ctx, shards))
}

// translate gives the controller's errors the kinds that users of a station know.
func translate(err error) error {
	switch {
	case errors.Is(err, controller.ErrNoInstance):
		return fmt.Errorf("instance %w", backend.ErrNotFound)
	case errors.Is(err, controller.ErrNoCell):
		return fmt.Errorf("cell %w: 'oddci cell list' shows their shards", backend.ErrNotFound)
	case errors.Is(err, controller.ErrInvalid), errors.Is(err, controller.ErrTooManyInstances):
		return fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	}
	return err
}
