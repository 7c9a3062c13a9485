package blobstore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"strconv"
	"unsafe"
	"weak"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/gcpace"
	"github.com/oddci/oddci/internal/msglog"
)

// IsLost reports whether an error is for a blob that is missing or damaged. A Put mends that.
func IsLost(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, msglog.ErrDamaged) }

func blobError(digest box.Digest, err error) error { return fmt.Errorf("blob %s: %w", digest, err) }

// weakBytes finds a loaded blob for as long as anybody uses it.
type weakBytes struct {
	first weak.Pointer[byte]
	size  int
}

func (w weakBytes) bytes() []byte {
	if first := w.first.Value(); first != nil {
		return unsafe.Slice(first, w.size)
	}
	return nil
}

func (s *Store) recall(digest box.Digest) (loaded []byte, intact bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known, intact := s.intact[digest]
	return known.bytes(), intact
}

func (s *Store) remember(digest box.Digest, loaded []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intact[digest] = weakBytes{}
	if len(loaded) > 0 {
		s.intact[digest] = weakBytes{weak.Make(&loaded[0]), len(loaded)}
	}
}

func (s *Store) forget(digest box.Digest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.intact, digest)
	for _, holder := range holders {
		delete(s.sizes, subject(digest, holder.token))
	}
}

// Size returns the size of one of the holder's blobs, without reading it.
func (s *Store) Size(ctx context.Context, holder Holder, digest box.Digest) (int64, error) {
	return s.size(ctx, digest, holder)
}

// size asks each holder in turn.
func (s *Store) size(ctx context.Context, digest box.Digest, among ...Holder) (int64, error) {
	cause := ErrNotFound
	for _, holder := range among {
		size, err := s.readSize(ctx, subject(digest, holder.token))
		switch {
		case err == nil:
			gcpace.Reading(size)
			return size, nil
		case !IsLost(err):
			return 0, err
		case !errors.Is(err, ErrNotFound):
			cause = err
		}
	}
	return 0, blobError(digest, cause)
}

// readSize reads a holder's record once, since JetStream loads 8 MB around it. After that it only
// asks whether the record is still there, which another store may have changed.
func (s *Store) readSize(ctx context.Context, subject string) (int64, error) {
	s.mu.Lock()
	size, known := s.sizes[subject]
	s.mu.Unlock()
	if known {
		found, err := s.log.Subjects(ctx, subject)
		if err == nil && len(found) == 0 {
			err = ErrNotFound
		}
		return size, err
	}
	cause := ErrNotFound
	for record, err := range msglog.Read(ctx, s.log, subject, 0) {
		if err != nil && !IsLost(err) {
			return 0, err
		}
		if size, err := strconv.ParseInt(string(record.Data), 10, 64); err == nil && size >= 0 {
			s.rememberSize(subject, size)
			return size, nil
		}
		cause = fmt.Errorf("%w: its size cannot be read", msglog.ErrDamaged)
	}
	return 0, cause
}

func (s *Store) rememberSize(subject string, size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sizes[subject] = size
}

// Check returns the size of a blob that one of these holds and that matches its digest.
// It reads a blob only the first time.
func (s *Store) Check(ctx context.Context, digest box.Digest, among ...Holder) (int64, error) {
	unlock, err := s.lock(ctx, digest)
	if err != nil {
		return 0, err
	}
	defer unlock()
	return s.check(ctx, digest, among...)
}

func (s *Store) check(ctx context.Context, digest box.Digest, among ...Holder) (int64, error) {
	size, err := s.size(ctx, digest, among...)
	if _, intact := s.recall(digest); err != nil || intact {
		return size, err
	}
	if _, err = io.Copy(io.Discard, s.newReader(ctx, digest, size)); err == nil {
		s.remember(digest, nil)
	}
	return size, err
}

// Get streams one of the holder's blobs. A damaged one fails before its last bytes.
func (s *Store) Get(ctx context.Context, holder Holder, digest box.Digest) (io.Reader, error) {
	size, err := s.size(ctx, digest, holder)
	if err != nil {
		return nil, err
	}
	return s.newReader(ctx, digest, size), nil
}

// Load returns any holder's blob in memory. All who load it share one copy.
func (s *Store) Load(ctx context.Context, digest box.Digest) (box.Blob, error) {
	unlock, err := s.lock(ctx, digest)
	if err != nil {
		return box.Blob{}, err
	}
	defer unlock()
	if loaded, _ := s.recall(digest); loaded != nil {
		return box.Blob{Digest: digest, Bytes: loaded}, nil
	}
	size, err := s.size(ctx, digest, holders...)
	if err != nil {
		return box.Blob{}, err
	} else if size > math.MaxInt32 {
		return box.Blob{}, blobError(digest, fmt.Errorf("its %d bytes are too many for a program or common data", size))
	}
	content := gcpace.Alloc(int(size))
	r := s.newReader(ctx, digest, size)
	if _, err = io.ReadFull(r, content); err == nil {
		_, err = io.Copy(io.Discard, r) // checks an empty blob too
	}
	if err != nil {
		return box.Blob{}, err
	}
	s.remember(digest, content)
	return box.Blob{Digest: digest, Bytes: content}, nil
}

type reader struct {
	ctx    context.Context
	store  *Store
	digest box.Digest
	hash   hash.Hash
	after  uint64
	left   int64 // beyond part
	part   []byte
	err    error
}

func (s *Store) newReader(ctx context.Context, digest box.Digest, size int64) *reader {
	return &reader{ctx: ctx, store: s, digest: digest, hash: sha256.New(), left: size}
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.part) == 0 && r.err == nil {
		r.err = r.advance()
		if IsLost(r.err) {
			r.store.forget(r.digest)
			r.err = blobError(r.digest, r.err)
		}
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.part)
	r.part = r.part[n:]
	return n, nil
}

// advance fetches the next part, and checks the digest if that is the last.
func (r *reader) advance() error {
	if r.left > 0 {
		for record, err := range msglog.Read(r.ctx, r.store.log, subject(r.digest, dataToken), r.after) {
			if err != nil {
				return err
			}
			r.after, r.part = record.Sequence, record.Data
			break
		}
		if len(r.part) == 0 {
			return fmt.Errorf("%w: %d of its bytes are missing", msglog.ErrDamaged, r.left)
		}
	}
	r.hash.Write(r.part)
	r.left -= int64(len(r.part))
	if r.left <= 0 && box.Digest(r.hash.Sum(nil)) != r.digest {
		return fmt.Errorf("%w: its bytes do not match its digest", msglog.ErrDamaged)
	}
	if len(r.part) == 0 {
		return io.EOF
	}
	return nil
}
