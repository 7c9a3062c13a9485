package provider

import (
	"bytes"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

const lookEvery = 50 * time.Millisecond

// PutBlobs stores the blobs of an image.
func PutBlobs(ctx context.Context, store backend.Blobs, blobs []box.Blob) error {
	for _, blob := range blobs {
		if _, _, err := store.Put(ctx, bytes.NewReader(blob.Bytes)); err != nil {
			return err
		}
	}
	return nil
}

// Follow shows an instance to done, again and again, until done says so. It
// returns the last that it saw, also with an error.
func Follow(ctx context.Context, api API, id uuid.UUID, done func(Instance) bool) (last Instance, err error) {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		instance, err := api.Instance(ctx, id)
		if err != nil {
			return last, err
		}
		last = instance
		if done(last) {
			return last, nil
		}
		select {
		case <-ctx.Done():
			return last, ctx.Err()
		case <-ticker.C:
		}
	}
}
