package dve

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"path/filepath"
	"time"
)

// verifyGap is the time between two routine verifications of an entry, as a multiple
// of what one takes.
const verifyGap = 100

var errDamaged = errors.New("the cached copy of the image was changed or deleted on disk")

// fingerprint digests the names, sizes and times of the files beneath dir. It does
// not read them, since it is taken between tasks.
func fingerprint(dir string) uint64 {
	digest := fnv.New64a()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		fmt.Fprintln(digest, path, err == nil)
		if err == nil && !info.IsDir() {
			fmt.Fprintln(digest, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return digest.Sum64()
}

// verify reports whether an entry's files are as they were built, and discards it if not.
func (s *store) verify(e *entry) (intact bool) {
	if e == nil {
		return true
	}
	start := time.Now()
	if fingerprint(e.dir) != e.fingerprint {
		s.discard(e)
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.nextVerify = start.Add(verifyGap * time.Since(start))
	return true
}

// verifyIfDue is verify at a bounded share of the time, however short tasks are.
func (s *store) verifyIfDue(e *entry) (intact bool) {
	s.mu.Lock()
	due := !time.Now().Before(e.nextVerify)
	s.mu.Unlock()
	return !due || s.verify(e)
}

// discard has a damaged entry built again. Tasks that use it fail, and find it damaged too.
func (s *store) discard(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.entries[e.key] == e {
		s.remove(e)
	}
}
