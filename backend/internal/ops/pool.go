package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// OpenInstance loads an image and calls [box.Pool.Open].
type OpenInstance struct{ Spec box.InstanceSpec }

// Do implements [Op].
func (op OpenInstance) Do(ctx context.Context, env *Env) error {
	var blobs []box.Blob
	for _, digest := range op.Spec.Image.Parts() {
		blob, err := env.Store.Blobs.Load(ctx, digest)
		if errors.Is(err, backend.ErrNotFound) {
			return fmt.Errorf("%w: %w", box.ErrInvalidInstance, err)
		}
		if err != nil {
			return err
		}
		blobs = append(blobs, blob)
	}
	return env.Pool.Open(ctx, op.Spec, blobs)
}

// ResizeInstance calls [box.Pool.Resize].
type ResizeInstance struct {
	Instance uuid.UUID
	Size     int
}

// Do implements [Op].
func (op ResizeInstance) Do(ctx context.Context, env *Env) error {
	return env.Pool.Resize(ctx, op.Instance, op.Size)
}

// ReleaseInstance calls [box.Pool.Release].
type ReleaseInstance struct{ Instance uuid.UUID }

// Do implements [Op].
func (op ReleaseInstance) Do(ctx context.Context, env *Env) error {
	return env.Pool.Release(ctx, op.Instance)
}

// EvictBox calls [box.Pool.Evict].
type EvictBox struct {
	Instance uuid.UUID
	Box      box.ID
}

// Do implements [Op].
func (op EvictBox) Do(ctx context.Context, env *Env) error {
	return env.Pool.Evict(ctx, op.Instance, op.Box)
}

// WatchInstance calls [box.Pool.Watch], and posts each event to Report.
type WatchInstance struct {
	Instance uuid.UUID
	Report   func(box.InstanceEvent)

	stop func()
}

// Do implements [Op].
func (op *WatchInstance) Do(ctx context.Context, env *Env) (err error) {
	op.stop, err = env.Pool.Watch(ctx, op.Instance, func(event box.InstanceEvent) {
		env.Post(func() { op.Report(event) })
	})
	return err
}

// UnwatchInstance ends a watch, if that has started.
type UnwatchInstance struct{ Watch *WatchInstance }

// Do implements [Op].
func (op UnwatchInstance) Do(context.Context, *Env) error {
	if op.Watch.stop != nil {
		op.Watch.stop()
	}
	return nil
}
