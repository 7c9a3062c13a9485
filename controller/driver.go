package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/wire"
)

const commitTimeout = 5 * time.Second

// driver is the controller as an [instances.Driver]: the real clock, JetStream and the carousel.
type driver struct{ *Controller }

func (driver) Now() time.Time { return time.Now() }

func (d driver) Backlog() census.Backlog { return d.backlog() }

func (d driver) CheckPieces(ctx context.Context, image box.Image) {
	for _, digest := range image.Pieces {
		// The store remembers a success, and StoreImage meets an error again.
		if _, err := d.Blobs().Check(ctx, digest, blobstore.Controller, blobstore.Backend); err != nil {
			return
		}
	}
}

func (d driver) StoreImage(ctx context.Context, image box.Image, blobs []box.Blob) (cache int, err error) {
	given := map[box.Digest]box.Blob{}
	for _, blob := range blobs {
		given[blob.Digest] = blob
	}
	for _, digest := range image.Parts() {
		if err := d.storePart(ctx, digest, given); err != nil {
			return 0, err
		}
	}
	for _, digest := range image.Pieces {
		if err := d.storePiece(ctx, digest, given); err != nil {
			return 0, err
		}
	}
	manifests, err := d.images.readManifests(ctx, image)
	return cacheNeed(image, manifests), err
}

func (d driver) storePart(ctx context.Context, digest box.Digest, given map[box.Digest]box.Blob) error {
	if d.images.has(digest) {
		return nil
	}
	blob, ok := given[digest]
	if !ok {
		return fmt.Errorf("%w: the image's blob %s was not given", ErrInvalid, digest)
	}
	if size := len(blob.Bytes); size == 0 || size > carousel.MaxFileSize {
		return fmt.Errorf("%w: a blob of its image has %d bytes, and a carousel carries 1 to %d", ErrInvalid, size, carousel.MaxFileSize)
	}
	if err := d.images.put(ctx, blob); err != nil {
		return fmt.Errorf("storing the image: %w", err)
	}
	return nil
}

func (d driver) storePiece(ctx context.Context, digest box.Digest, given map[box.Digest]box.Blob) error {
	if d.images.has(digest) {
		return nil
	}
	if blob, ok := given[digest]; ok {
		if err := d.images.write(ctx, digest, len(blob.Bytes), blob.Bytes); err != nil {
			return fmt.Errorf("storing the image: %w", err)
		}
	}
	err := d.images.holdPiece(ctx, digest)
	if blobstore.IsLost(err) {
		return fmt.Errorf("%w: a piece of its image: %w: upload the image again", ErrInvalid, err)
	}
	return err
}

func (d driver) ReloadImage(ctx context.Context, image box.Image) error {
	err := d.images.reload(ctx, image)
	if blobstore.IsLost(err) {
		return fmt.Errorf("%w: %s", ErrInvalid, instances.LostImage(err))
	}
	return err
}

func (d driver) Prepare(ctx context.Context, control *wire.Control, next *instances.State) (air func() error, err error) {
	blobs, updates := next.Digests(), make([]*onair.Update, len(d.airs))
	for i := range d.airs {
		if updates[i], err = d.airs[i].Prepare(control, d.images.sources(ctx, blobs)); err != nil {
			return nil, err
		}
	}
	next.Versions, next.Channels = updates[0].Versions(), map[string][]byte{}
	for i, channel := range d.config.Channels {
		next.Channels[channel.Name] = updates[1+i].Versions()
	}
	return func() error {
		for _, update := range updates {
			if err := update.Air(); err != nil {
				return err
			}
		}
		last := d.edition.Swap(&Edition{control.Serial, d.airs[0].Signed(), d.airs[0].P256(), d.images.loaders(blobs), make(chan struct{})})
		if last != nil {
			close(last.replaced)
		}
		d.images.keepOnly(ctx, blobs)
		return nil
	}, nil
}

func (d driver) Commit(ctx context.Context, next instances.State) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	return d.store.commit(ctx, state{Rehearsal: d.config.Rehearsal, State: next})
}

func (d driver) Share(counts []centre.Headcount) (err error) {
	for _, air := range d.airs {
		err = errors.Join(err, air.Share(time.Now(), counts))
	}
	return err
}
