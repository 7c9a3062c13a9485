package instances

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/wire"
)

// Driver is the clock, the store and the carousel. It gets one call at a time, but for CheckPieces.
type Driver interface {
	Now() time.Time
	Backlog() census.Backlog

	// CheckPieces does the slow part of StoreImage beforehand, while control files go on.
	CheckPieces(ctx context.Context, image box.Image)
	// StoreImage keeps those of an image's blobs that it does not have yet. It returns
	// the [box.ImageCache] that the image needs, which is 0 without pieces.
	StoreImage(ctx context.Context, image box.Image, blobs []box.Blob) (cache int, err error)
	// ReloadImage looks again for an image that was lost.
	ReloadImage(ctx context.Context, image box.Image) error

	// Prepare builds the carousels with the control file and the next state's images. It notes
	// the module versions in that state, and returns the function that puts it all on air.
	Prepare(ctx context.Context, control *wire.Control, next *State) (air func() error, err error)
	Commit(ctx context.Context, next State) error
	// Share divides the carousel's rate among the instances' images.
	Share(counts []centre.Headcount) error
}

// Publisher changes a registry's instances and publishes its control files. It is safe for
// concurrent use. Heartbeats need only the registry's lock, which no slow step holds.
type Publisher struct {
	// publishing is taken before mu. It keeps control files in order from the registry
	// through the store to the air.
	publishing sync.Mutex
	driver     Driver

	mu       sync.Mutex
	registry *Registry
}

// NewPublisher publishes nothing yet.
func NewPublisher(registry *Registry, driver Driver) *Publisher {
	return &Publisher{driver: driver, registry: registry}
}

// Lock returns the registry, to use until Unlock.
func (p *Publisher) Lock() *Registry {
	p.mu.Lock()
	return p.registry
}

// Unlock ends the use of the registry.
func (p *Publisher) Unlock() { p.mu.Unlock() }

// Locker returns the lock of [Publisher.Lock].
func (p *Publisher) Locker() sync.Locker { return &p.mu }

// Create opens an instance and puts its image, made of blobs, on air.
func (p *Publisher) Create(ctx context.Context, spec Spec, blobs []box.Blob) error {
	if err := Validate(spec); err != nil {
		return err
	}
	p.driver.CheckPieces(ctx, spec.Image)
	p.publishing.Lock()
	defer p.publishing.Unlock()
	added := &record{Record: Record{Spec: spec, Created: p.driver.Now()}}
	err := p.Lock().checkRoomFor(added)
	p.Unlock()
	if err != nil {
		return err
	}
	added.Cache, err = p.driver.StoreImage(ctx, spec.Image, blobs)
	if err != nil {
		return err
	}
	if err := p.edit(func(r *Registry) error { return r.add(added) }); err != nil {
		return err
	}
	if err := p.publish(ctx); err != nil {
		return errors.Join(err, p.edit(func(r *Registry) error { return r.Centre.Release(spec.ID) }))
	}
	return nil
}

// Resize grows or shrinks an instance. One that has failed goes on, if its image is stored again.
func (p *Publisher) Resize(ctx context.Context, id uuid.UUID, size int) error {
	if err := validateSize(size); err != nil {
		return err
	}
	p.publishing.Lock()
	defer p.publishing.Unlock()
	resized := p.Lock().records[id] // it changes only under p.publishing
	p.Unlock()
	if resized != nil && resized.failure != "" {
		if err := p.driver.ReloadImage(ctx, resized.Image); err != nil {
			return err
		}
	}
	if err := p.edit(func(r *Registry) error { return r.resize(id, size) }); err != nil {
		return err
	}
	return p.publish(ctx)
}

// Release dismantles an instance. It is still listed, as released, until its boxes have left.
func (p *Publisher) Release(ctx context.Context, id uuid.UUID) error {
	return p.Change(ctx, func(c *centre.Centre) error { return c.Release(id) })
}

// Change changes the centre, and commits that.
func (p *Publisher) Change(ctx context.Context, change func(*centre.Centre) error) error {
	p.publishing.Lock()
	defer p.publishing.Unlock()
	if err := p.edit(func(r *Registry) error { return change(r.Centre) }); err != nil {
		return err
	}
	return p.publish(ctx)
}

// Evict takes a box out of an instance. That is not stored.
func (p *Publisher) Evict(id uuid.UUID, member box.ID) error {
	return p.edit(func(r *Registry) error { return r.Centre.Evict(id, member) })
}

// edit makes a change that the next control file has to commit.
func (p *Publisher) edit(change func(*Registry) error) error {
	r := p.Lock()
	defer p.Unlock()
	r.Centre.Republish()
	return change(r)
}

// Tick moves time on, and publishes the control file if it has changed. After an error the
// last one stays on air, and the next tick tries again.
func (p *Publisher) Tick(ctx context.Context) error {
	p.publishing.Lock()
	defer p.publishing.Unlock()
	return p.publish(ctx)
}

func (p *Publisher) publish(ctx context.Context) error {
	r := p.Lock()
	control, next, counts := r.tick(p.driver.Now(), p.driver.Backlog())
	p.Unlock()
	if control != nil {
		if err := p.commitAndAir(ctx, control, next); err != nil {
			p.Lock().Centre.Republish()
			p.Unlock()
			return fmt.Errorf("committing the control file: %w", err)
		}
		p.Lock().Centre.Aired()
		p.Unlock()
	}
	return p.driver.Share(counts)
}

func (p *Publisher) commitAndAir(ctx context.Context, control *wire.Control, next State) error {
	air, err := p.driver.Prepare(ctx, control, &next)
	if err != nil {
		return err
	}
	if err := p.driver.Commit(ctx, next); err != nil {
		return err
	}
	return air()
}
