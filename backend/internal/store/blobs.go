package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/blobstore"
)

// Blobs is the backend's part of the blob store, as a [backend.Blobs].
type Blobs struct {
	Store   *blobstore.Store
	TempDir string
	// Stored, if set, hears of each blob that Put is about to keep.
	Stored func(box.Digest)
}

// lostBlob is a blob that is missing or damaged. It matches [backend.ErrNotFound], upon
// which a client uploads the blob.
type lostBlob struct{ cause error }

func (e lostBlob) Error() string {
	return fmt.Sprintf("%v: upload it again, as the job's own command does, or restore the state directory from a backup", e.cause)
}

func (lostBlob) Unwrap() error { return backend.ErrNotFound }

func uploadHint(err error) error {
	if blobstore.IsLost(err) {
		return lostBlob{err}
	}
	return err
}

// Put implements [backend.Blobs].
func (b *Blobs) Put(ctx context.Context, content io.Reader) (digest box.Digest, size int64, err error) {
	spool, hash := &records.Spool{Dir: b.TempDir}, sha256.New()
	defer spool.Close()
	if size, err = io.Copy(io.MultiWriter(spool, hash), content); err != nil {
		return digest, 0, err
	}
	digest = box.Digest(hash.Sum(nil))
	if b.Stored != nil {
		b.Stored(digest)
	}
	return digest, size, b.Store.Put(ctx, blobstore.Backend, digest, size, spool.Reader())
}

// Size implements [backend.Blobs].
func (b *Blobs) Size(ctx context.Context, digest box.Digest) (int64, error) {
	size, err := b.Store.Size(ctx, blobstore.Backend, digest)
	return size, uploadHint(err)
}

// Check is Size for a blob that matches its digest.
func (b *Blobs) Check(ctx context.Context, digest box.Digest) (int64, error) {
	size, err := b.Store.Check(ctx, digest, blobstore.Backend)
	return size, uploadHint(err)
}

// Get implements [backend.Blobs].
func (b *Blobs) Get(ctx context.Context, digest box.Digest) (io.ReadCloser, error) {
	content, err := b.Store.Get(ctx, blobstore.Backend, digest)
	if err != nil {
		return nil, uploadHint(err)
	}
	return io.NopCloser(hintingReader{content}), nil
}

type hintingReader struct{ content io.Reader }

func (r hintingReader) Read(p []byte) (int, error) {
	n, err := r.content.Read(p)
	return n, uploadHint(err)
}

// Load returns a blob in memory, and none for the zero digest.
func (b *Blobs) Load(ctx context.Context, digest box.Digest) (box.Blob, error) {
	if digest.IsZero() {
		return box.Blob{}, nil
	}
	blob, err := b.Store.Load(ctx, digest)
	return blob, uploadHint(err)
}
