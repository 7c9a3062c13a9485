package controller

import (
	"context"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
)

// MaxSize is the most boxes that an instance may ask for.
const MaxSize = instances.MaxSize

// The errors that callers tell apart, with [errors.Is].
var (
	ErrNoInstance       = centre.ErrNoInstance
	ErrTooManyInstances = centre.ErrTooManyInstances
	ErrInvalid          = box.ErrInvalidInstance
)

type (
	// Spec is what an instance is to be.
	Spec = instances.Spec
	// Instance is how an instance stands.
	Instance = instances.Instance
)

// Create opens an instance and puts its image, made of blobs, on air. Like every
// change to an instance it is durable when it returns, and waits for no box. The image's
// pieces may be in [Controller.Blobs] instead.
func (c *Controller) Create(ctx context.Context, spec Spec, blobs []box.Blob) error {
	return c.publisher.Create(ctx, spec, blobs)
}

// Resize grows or shrinks an instance. One that has failed goes on, if its image is stored again.
func (c *Controller) Resize(ctx context.Context, id uuid.UUID, size int) error {
	return c.publisher.Resize(ctx, id, size)
}

// Release dismantles an instance. It is still listed, as released, until its boxes have left.
func (c *Controller) Release(ctx context.Context, id uuid.UUID) error {
	return c.publisher.Release(ctx, id)
}

// Evict takes a box out of an instance for good. Another takes its place.
func (c *Controller) Evict(id uuid.UUID, evicted box.ID) error { return c.publisher.Evict(id, evicted) }

// Instances lists them all, the oldest first.
func (c *Controller) Instances() []Instance {
	r := c.publisher.Lock()
	defer c.publisher.Unlock()
	return r.Instances()
}

// Instance returns one instance, or [ErrNoInstance].
func (c *Controller) Instance(id uuid.UUID) (Instance, error) {
	r := c.publisher.Lock()
	defer c.publisher.Unlock()
	return r.Instance(id)
}

// Pool returns the controller as a backend's source of boxes.
func (c *Controller) Pool() box.Pool { return c.publisher.Pool() }
