package dve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/tempdir"
)

// unfitError says that a program or its data is at fault, and not the sandbox.
type unfitError string

func (e unfitError) Error() string { return string(e) }

// store keeps one directory for each program, each set of common data and each layer.
// Over its limit it drops those that no task uses, the least recent first.
type store struct {
	life  context.Context
	dir   string
	limit int64

	mu       sync.Mutex
	entries  map[entryKey]*entry
	size     int64
	uses     uint64 // counts acquisitions, to order and name entries
	building sync.WaitGroup
}

type entryKey struct {
	kind   entryKind
	digest box.Digest
}

// entryKind is a program's platform, or one of these.
type entryKind string

const (
	filesKind entryKind = "files"
	layerKind entryKind = "layer"
)

type entry struct {
	key   entryKey
	dir   string
	ready chan struct{}

	// These are set before ready closes.
	err         error
	fingerprint uint64
	manifest    layered.Manifest
	layers      []*entry // those that its files are linked to, which it holds until it is removed
	size        int64    // without its layers

	nextVerify time.Time
	users      int
	lastUse    uint64
}

// builder fills an entry's directory. It may set the manifest, the layers and the size.
type builder func(context.Context, *entry) error

func newStore(life context.Context, dir string, limit int64) *store {
	return &store{life: life, dir: dir, limit: limit, entries: map[entryKey]*entry{}}
}

// acquire returns an entry that stays until it is released. One that is not
// intact is built again.
func (s *store) acquire(ctx context.Context, key entryKey, intact func(*entry) bool, build builder) (*entry, error) {
	e, err := s.await(ctx, key, build)
	if err != nil || intact(e) {
		return e, err
	}
	s.release(e)
	return s.await(ctx, key, build)
}

// await waits until an entry is built. The first caller starts the build, which
// goes on for the others if that caller gives up.
func (s *store) await(ctx context.Context, key entryKey, build builder) (*entry, error) {
	s.mu.Lock()
	if s.life.Err() != nil {
		s.mu.Unlock()
		return nil, ErrClosed
	}
	s.uses++
	e := s.entries[key]
	if e == nil {
		e = &entry{key: key, dir: filepath.Join(s.dir, strconv.FormatUint(s.uses, 10)), ready: make(chan struct{}), users: 1}
		s.entries[key] = e
		s.building.Go(func() { s.fill(e, build) })
	}
	e.users++
	e.lastUse = s.uses
	s.mu.Unlock()

	var err error
	select {
	case <-e.ready:
		err = e.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.release(e)
		return nil, err
	}
	return e, nil
}

func (s *store) fill(e *entry, build builder) {
	defer close(e.ready)
	e.err = errors.Join(os.MkdirAll(s.dir, 0o700), makeDir(e.dir, dirMode))
	if e.err == nil {
		e.err = build(s.life, e)
	}
	if e.err != nil {
		_ = tempdir.RemoveTree(e.dir)
		s.release(e.layers...)
		e.layers = nil
	}
	if e.layers == nil {
		e.size = entryCost + treeSize(e.dir)
	}
	e.fingerprint = fingerprint(e.dir)

	s.mu.Lock()
	defer s.mu.Unlock()
	if e.err != nil && !Unfit(e.err) {
		delete(s.entries, e.key) // a full disk may pass, so the next task tries again
		return
	}
	s.size += e.size
	s.trim(s.limit)
	e.users--
}

func (s *store) release(entries ...*entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range entries {
		if e != nil {
			e.users--
		}
	}
}

func (s *store) dropUnused(limit int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trim(limit)
}

// trim does not run when an entry is released, so an image larger than the limit is
// not unpacked again for every task.
func (s *store) trim(limit int64) {
	for s.size > limit {
		var oldest *entry
		for _, e := range s.entries {
			if e.users == 0 && (oldest == nil || e.lastUse < oldest.lastUse) {
				oldest = e
			}
		}
		if oldest == nil {
			return
		}
		s.remove(oldest)
	}
}

func (s *store) remove(e *entry) {
	delete(s.entries, e.key)
	s.size -= e.size
	for _, layer := range e.layers {
		layer.users--
		layer.lastUse = max(layer.lastUse, e.lastUse)
	}
	_ = tempdir.RemoveTree(e.dir)
}

// wait returns when no build runs. None starts once the store's life has ended.
func (s *store) wait() {
	s.mu.Lock()
	clear(s.entries)
	s.mu.Unlock()
	s.building.Wait()
}
