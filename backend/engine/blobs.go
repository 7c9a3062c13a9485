package engine

import (
	"context"
	"io"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/blobstore"
)

// blobGrace is how long a blob that no job needs waits for one.
const blobGrace = time.Hour

// Put implements [backend.Blobs].
func (e *Engine) Put(ctx context.Context, content io.Reader) (box.Digest, int64, error) {
	return e.store.Blobs.Put(ctx, content)
}

// Get implements [backend.Blobs].
func (e *Engine) Get(ctx context.Context, digest box.Digest) (io.ReadCloser, error) {
	return e.store.Blobs.Get(ctx, digest)
}

// Load returns a blob in memory, which it shares with all who have loaded it.
func (e *Engine) Load(ctx context.Context, digest box.Digest) (box.Blob, error) {
	return e.store.Blobs.Load(ctx, digest)
}

// Size implements [backend.Blobs]. A client asks in order to skip an upload, so Size renews
// the blob's grace as Put does, and does not find a blob that is damaged.
func (e *Engine) Size(ctx context.Context, digest box.Digest) (int64, error) {
	size, err := e.store.Blobs.Check(ctx, digest)
	if err == nil {
		e.renewGrace(digest)
	}
	return size, err
}

// Measure returns a blob's size. Unlike Size, it does not renew the blob's grace.
func (e *Engine) Measure(ctx context.Context, digest box.Digest) (int64, error) {
	return e.store.Blobs.Size(ctx, digest)
}

func (e *Engine) renewGrace(digest box.Digest) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.graceFrom[digest] = time.Now()
}

// deleteUnused deletes those of the blobs that nothing needs. The caller holds admin.
func (e *Engine) deleteUnused(ctx context.Context, digests []box.Digest) error {
	kept := map[box.Digest]bool{}
	if e.config.KeepBlobs != nil {
		for _, digest := range e.config.KeepBlobs() {
			kept[digest] = true
		}
	}
	e.mu.Lock()
	for _, j := range e.jobs {
		for digest := range j.blobs {
			kept[digest] = true
		}
	}
	e.mu.Unlock()
	for _, digest := range digests {
		if !kept[digest] {
			if err := e.store.Blobs.Store.Drop(ctx, blobstore.Backend, digest, e.unused); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Engine) unused(digest box.Digest) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if from, ok := e.graceFrom[digest]; ok && time.Since(from) < blobGrace {
		return false
	}
	delete(e.graceFrom, digest)
	for _, j := range e.jobs { // a running job may have made this very output meanwhile
		if _, needed := j.blobs[digest]; needed {
			return false
		}
	}
	return true
}
