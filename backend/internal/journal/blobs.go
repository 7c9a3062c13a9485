package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
)

// Blobs is a [backend.Blobs] in a log: records on <digest>.data, and then the size
// on <digest>.size, which makes the blob exist. Unlike JetStream's object store
// it has one message in flight, and leaves nothing nameless behind in a crash.
type Blobs struct {
	Log     Log
	TempDir string
	// Stored, if set, hears of each blob that Put is about to keep.
	Stored func(box.Digest)

	locks [64]sync.Mutex
}

func (b *Blobs) lock(digest box.Digest) (unlock func()) {
	lock := &b.locks[int(digest[0])%len(b.locks)]
	lock.Lock()
	return lock.Unlock
}

// Put implements [backend.Blobs]. Content that is there already is not written.
func (b *Blobs) Put(ctx context.Context, content io.Reader) (digest box.Digest, size int64, err error) {
	spool, hash := &records.Spool{Dir: b.TempDir}, sha256.New()
	defer spool.Close()
	if size, err = io.Copy(io.MultiWriter(spool, hash), content); err != nil {
		return digest, 0, err
	}
	digest = box.Digest(hash.Sum(nil))
	defer b.lock(digest)()
	if b.Stored != nil {
		b.Stored(digest)
	}
	if _, found, err := b.Log.Next(ctx, digest.String()+".size", 0); found || err != nil {
		return digest, size, err
	}
	return digest, size, b.write(ctx, digest.String(), spool)
}

func (b *Blobs) write(ctx context.Context, name string, spool *records.Spool) error {
	if err := b.Log.Purge(ctx, name+".data"); err != nil {
		return err
	}
	part := make([]byte, min(spool.Size(), PartBytes))
	for offset := int64(0); offset < spool.Size(); offset += PartBytes {
		part = part[:min(spool.Size()-offset, PartBytes)]
		if _, err := spool.ReadAt(part, offset); err != nil {
			return err
		}
		if err := Write(ctx, b.Log, name+".data", part); err != nil {
			return err
		}
	}
	return Write(ctx, b.Log, name+".size", strconv.AppendInt(nil, spool.Size(), 10))
}

// Size implements [backend.Blobs].
func (b *Blobs) Size(ctx context.Context, digest box.Digest) (int64, error) {
	for record, err := range Read(ctx, b.Log, digest.String()+".size", 0) {
		if err != nil {
			return 0, err
		}
		return strconv.ParseInt(string(record.Data), 10, 64)
	}
	return 0, fmt.Errorf("blob %s: %w", digest, backend.ErrNotFound)
}

// Get implements [backend.Blobs].
func (b *Blobs) Get(ctx context.Context, digest box.Digest) (io.ReadCloser, error) {
	size, err := b.Size(ctx, digest)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(&blobReader{ctx: ctx, log: b.Log, subject: digest.String() + ".data", left: size}), nil
}

// Load reads a whole blob into memory.
func (b *Blobs) Load(ctx context.Context, digest box.Digest) (box.Blob, error) {
	if digest.IsZero() {
		return box.Blob{}, nil
	}
	size, err := b.Size(ctx, digest)
	if err != nil {
		return box.Blob{}, err
	}
	blob := box.Blob{Digest: digest, Bytes: make([]byte, size)}
	_, err = io.ReadFull(&blobReader{ctx: ctx, log: b.Log, subject: digest.String() + ".data", left: size}, blob.Bytes)
	return blob, err
}

// List returns the blobs, also those that were never completed.
func (b *Blobs) List(ctx context.Context) ([]box.Digest, error) {
	subjects, err := b.Log.Subjects(ctx, "*.*")
	digests := make([]box.Digest, len(subjects))
	for i, subject := range subjects {
		name, _, _ := strings.Cut(subject, ".")
		if digests[i].UnmarshalText([]byte(name)) != nil {
			return nil, ErrDamaged
		}
	}
	return slices.Compact(digests), err
}

// DeleteIf removes a blob if unused, which is asked while no Put of it runs.
func (b *Blobs) DeleteIf(ctx context.Context, digest box.Digest, unused func(box.Digest) bool) error {
	defer b.lock(digest)()
	if !unused(digest) {
		return nil
	}
	if err := b.Log.Purge(ctx, digest.String()+".size"); err != nil {
		return err
	}
	return b.Log.Purge(ctx, digest.String()+".data")
}

type blobReader struct {
	ctx     context.Context
	log     Log
	subject string
	after   uint64
	left    int64
	part    []byte
}

func (r *blobReader) Read(p []byte) (int, error) {
	if r.left <= 0 {
		return 0, io.EOF
	}
	if len(r.part) == 0 {
		for record, err := range Read(r.ctx, r.log, r.subject, r.after) {
			if err != nil {
				return 0, err
			}
			r.after, r.part = record.Sequence, record.Data
			break
		}
	}
	if len(r.part) == 0 {
		return 0, fmt.Errorf("a blob was deleted while it was read: %w", io.ErrUnexpectedEOF)
	}
	n := copy(p, r.part)
	r.part, r.left = r.part[n:], r.left-int64(n)
	return n, nil
}
