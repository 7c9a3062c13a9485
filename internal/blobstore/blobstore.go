// Package blobstore keeps blobs by digest, once, for the controller and the backend.
//
// A blob is records on <digest>.data, followed by its size on <digest>.<holder> for each
// holder. It exists while it has a holder. Unlike JetStream's object store this has one
// message in flight, and leaves nothing nameless behind in a crash.
package blobstore

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
)

const (
	streamName = "oddci-blobs"
	dataToken  = "data"
)

// ErrNotFound marks a blob that is not stored.
var ErrNotFound = errors.New("the station does not have it")

// Holder is a user of the store. A blob is deleted when its last holder drops it.
type Holder struct{ token, role string }

// The holders. Their names are stored.
var (
	Backend    = Holder{"size", "writer"}
	Controller = Holder{"aired", "controller"}

	holders = []Holder{Backend, Controller}
)

// Store is safe for concurrent use.
type Store struct {
	log   msglog.Log
	claim func(ctx context.Context, role string) error

	mu     sync.Mutex
	locks  map[box.Digest]chan struct{} // each is closed on unlock
	intact map[box.Digest]weakBytes     // blobs that matched their digest when last read
	sizes  map[string]int64             // in holders' records, by subject
}

// New returns a store in a log that needs no claim.
func New(log msglog.Log) *Store {
	return &Store{log: log, locks: map[box.Digest]chan struct{}{}, intact: map[box.Digest]weakBytes{}, sizes: map[string]int64{}}
}

// Open opens the store in JetStream for reading. Call [Store.Claim] before writing.
func Open(ctx context.Context, config msglog.Config) (*Store, error) {
	stream, err := msglog.Open(ctx, streamName, config)
	if err != nil {
		return nil, err
	}
	s := New(stream)
	s.claim = stream.Claim
	return s, nil
}

// Claim ends the writes of the last store that was claimed for this holder.
func (s *Store) Claim(ctx context.Context, opener Holder) error { return s.claim(ctx, opener.role) }

func subject(digest box.Digest, token string) string { return digest.String() + "." + token }

func (s *Store) lock(ctx context.Context, digest box.Digest) (unlock func(), err error) {
	for {
		s.mu.Lock()
		unlocked, taken := s.locks[digest]
		if !taken {
			unlocked = make(chan struct{})
			s.locks[digest] = unlocked
		}
		s.mu.Unlock()
		if !taken {
			return func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				delete(s.locks, digest)
				close(unlocked)
			}, nil
		}
		select {
		case <-unlocked:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Put has the holder hold a blob. It writes the content only if that is missing or damaged.
func (s *Store) Put(ctx context.Context, holder Holder, digest box.Digest, size int64, content io.Reader) error {
	unlock, err := s.lock(ctx, digest)
	if err != nil {
		return err
	}
	defer unlock()
	_, err = s.check(ctx, digest, holders...)
	if IsLost(err) {
		err = s.writeData(ctx, digest, size, content)
	}
	if err != nil {
		return err
	}
	if stored, err := s.size(ctx, digest, holder); err == nil && stored == size || err != nil && !IsLost(err) {
		return err
	} else if !errors.Is(err, ErrNotFound) {
		if err := s.log.Purge(ctx, subject(digest, holder.token)); err != nil {
			return err
		}
	}
	err = msglog.Write(ctx, s.log, subject(digest, holder.token), strconv.AppendInt(nil, size, 10))
	if err == nil {
		s.rememberSize(subject(digest, holder.token), size)
	}
	return err
}

func (s *Store) writeData(ctx context.Context, digest box.Digest, size int64, content io.Reader) error {
	if err := s.log.Purge(ctx, subject(digest, dataToken)); err != nil {
		return err
	}
	part := make([]byte, min(size, msglog.PartBytes))
	for left := size; left > 0; left -= int64(len(part)) {
		part = part[:min(left, msglog.PartBytes)]
		if _, err := io.ReadFull(content, part); err != nil {
			return err
		}
		if err := msglog.Write(ctx, s.log, subject(digest, dataToken), part); err != nil {
			return err
		}
	}
	return nil
}

// List returns the holder's blobs, and those that were never completed.
func (s *Store) List(ctx context.Context, holder Holder) ([]box.Digest, error) {
	subjects, err := s.log.Subjects(ctx, "*.*")
	var digests []box.Digest
	for _, stored := range subjects {
		var digest box.Digest
		name, _, _ := strings.Cut(stored, ".")
		holds := func(h Holder) bool {
			_, found := slices.BinarySearch(subjects, name+"."+h.token)
			return found
		}
		if digest.UnmarshalText([]byte(name)) == nil && (holds(holder) || !slices.ContainsFunc(holders, holds)) {
			digests = append(digests, digest)
		}
	}
	return slices.Compact(digests), err
}

// Drop ends the holder's hold on a blob if unused, which is asked while no Put of it runs.
func (s *Store) Drop(ctx context.Context, holder Holder, digest box.Digest, unused func(box.Digest) bool) error {
	unlock, err := s.lock(ctx, digest)
	if err != nil {
		return err
	}
	defer unlock()
	if !unused(digest) {
		return nil
	}
	if err := s.log.Purge(ctx, subject(digest, holder.token)); err != nil {
		return err
	}
	left, err := s.log.Subjects(ctx, subject(digest, "*"))
	if err != nil || slices.ContainsFunc(holders, func(h Holder) bool { return h != holder && slices.Contains(left, subject(digest, h.token)) }) {
		return err
	}
	s.forget(digest)
	return s.log.Purge(ctx, subject(digest, dataToken))
}
