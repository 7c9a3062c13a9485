package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// MaxSize is the most boxes that an instance may ask for.
const MaxSize = 1_000_000_000

// The errors that callers tell apart, with [errors.Is].
var (
	ErrNoInstance       = census.ErrNoInstance
	ErrTooManyInstances = census.ErrTooManyInstances
	ErrInvalid          = errors.New("invalid instance")
)

// Spec is what an instance is to be.
type Spec struct {
	ID      uuid.UUID         `json:"instance"`
	Image   box.Image         `json:"image"`
	Size    int               `json:"requested"` // at 0 the image is on air, and no box is woken
	Require box.Requirements  `json:"require,omitempty"`
	Scale   box.Scale         `json:"scale,omitempty"`  // when set, the weakest suitable boxes are woken first
	Expires time.Time         `json:"expires,omitzero"` // zero is never
	Labels  map[string]string `json:"labels,omitempty"` // the caller's own; stored, and never broadcast
}

// record is what the controller keeps of an instance beside its headcount.
type record struct {
	Spec
	Created time.Time `json:"created"`
	damage  damage
}

// Create opens an instance and puts its image, made of blobs, on air. Like every
// change to an instance it is durable when it returns, and waits for no box.
func (c *Controller) Create(ctx context.Context, spec Spec, blobs []box.Blob) error {
	if err := spec.validate(); err != nil {
		return err
	}
	c.publishing.Lock()
	defer c.publishing.Unlock()
	r := record{Spec: spec, Created: time.Now()}
	if err := c.checkRoomFor(r); err != nil {
		return err
	}
	if err := c.storeImage(ctx, spec.Image, blobs); err != nil {
		return err
	}
	if err := c.locked(func() error { return c.open(r, 0) }); err != nil {
		return err
	}
	if err := c.publish(ctx); err != nil {
		return errors.Join(err, c.locked(func() error { return c.sizer.Release(spec.ID) }))
	}
	return nil
}

// checkRoomFor keeps the stored state within one NATS message, or no control file could be committed.
func (c *Controller) checkRoomFor(r record) error {
	const maxRecordBytes = 512 << 10
	c.mu.Lock()
	records := slices.AppendSeq([]record{r}, maps.Values(c.records))
	c.mu.Unlock()
	encoded, err := json.Marshal(records)
	if err == nil && len(encoded) > maxRecordBytes {
		err = fmt.Errorf("with it the instances' specs take %d KiB, and the limit is %d: shorten its labels and requirements, or release an instance",
			len(encoded)>>10, maxRecordBytes>>10)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return nil
}

func (c *Controller) open(r record, generation uint32) error {
	if _, taken := c.records[r.ID]; taken {
		return fmt.Errorf("%w: %s exists already", ErrInvalid, r.ID)
	}
	order := wire.Order{Instance: r.ID, Generation: generation, Image: r.Image, Require: r.Require, Scale: r.Scale}
	if err := c.sizer.Open(order, r.Size, r.Expires); err != nil {
		return err
	}
	c.records[r.ID] = r
	return nil
}

func (c *Controller) storeImage(ctx context.Context, image box.Image, blobs []box.Blob) error {
	given := map[box.Digest]box.Blob{}
	for _, blob := range blobs {
		given[blob.Digest] = blob
	}
	for _, digest := range image.Digests() {
		if _, held := c.images.sizes[digest]; held {
			continue
		}
		blob, ok := given[digest]
		if !ok {
			return fmt.Errorf("%w: the image's blob %s was not given", ErrInvalid, digest)
		}
		if err := fitsOnAir(blob); err != nil {
			return err
		}
		if err := c.images.put(ctx, blob); err != nil {
			return fmt.Errorf("storing the image: %w", err)
		}
	}
	return nil
}

// Resize grows or shrinks an instance. One that has failed goes on, if its image is stored again.
func (c *Controller) Resize(ctx context.Context, id uuid.UUID, size int) error {
	if err := validateSize(size); err != nil {
		return err
	}
	c.publishing.Lock()
	defer c.publishing.Unlock()
	if err := c.repair(ctx, id); err != nil {
		return err
	}
	return c.change(ctx, func() error { return c.sizer.Resize(id, size) })
}

// Release dismantles an instance. It is still listed, as released, until its boxes have left.
func (c *Controller) Release(ctx context.Context, id uuid.UUID) error {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	return c.change(ctx, func() error { return c.sizer.Release(id) })
}

// Evict takes a box out of an instance for good. Another takes its place.
func (c *Controller) Evict(id uuid.UUID, evicted box.ID) error {
	return c.locked(func() error { return c.sizer.Evict(id, evicted) })
}

// change makes an edit and commits it. The caller holds c.publishing.
func (c *Controller) change(ctx context.Context, edit func() error) error {
	if err := c.locked(edit); err != nil {
		return err
	}
	return c.publish(ctx)
}

// locked makes an edit that the next control file has to commit.
func (c *Controller) locked(edit func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sizer.Republish()
	return edit()
}

// validate refuses what boxes could not read, since that would cost every instance its control file.
func (s *Spec) validate() error {
	const maxPlatforms = 16
	if s.ID == uuid.Nil {
		return fmt.Errorf("%w: it needs an id", ErrInvalid)
	}
	if n := len(s.Image.Programs); n == 0 || n > maxPlatforms {
		return fmt.Errorf("%w: its image has %d programs, want 1 to %d", ErrInvalid, n, maxPlatforms)
	}
	for name, unit := range s.Scale {
		if unit <= 0 {
			return fmt.Errorf("%w: the unit of %q must be above 0", ErrInvalid, name)
		}
	}
	order := wire.Order{Image: s.Image, Require: s.Require, Scale: s.Scale}
	if err := order.Check(); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return validateSize(s.Size)
}

func validateSize(size int) error {
	if size < 0 || size > MaxSize {
		return fmt.Errorf("%w: its size is %d, want 0 to %d", ErrInvalid, size, MaxSize)
	}
	return nil
}

func fitsOnAir(blob box.Blob) error {
	if size := len(blob.Bytes); size == 0 || size > carousel.MaxFileSize {
		return fmt.Errorf("%w: a blob of its image has %d bytes, and a carousel carries 1 to %d", ErrInvalid, size, carousel.MaxFileSize)
	}
	return nil
}
