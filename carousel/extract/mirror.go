package extract

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// mirror keeps a directory equal to a carousel. All access goes through an
// os.Root, so neither a name nor a link leads out of the directory.
type mirror struct {
	root    *os.Root
	staging staging
	// What the mirror has put there, and so may remove: files with their digests, and directories.
	files       map[string]uint64
	directories map[string]bool
	known       map[string]bool // directories that exist, whoever made them
}

func openMirror(dir string) (*mirror, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	m := &mirror{root: root, staging: newStaging(root), files: map[string]uint64{}, directories: map[string]bool{}}
	probe, err := m.staging.add(nil, 0)
	if err != nil {
		m.close()
		return nil, &fs.PathError{Op: "write in", Path: dir, Err: cause(err)}
	}
	m.staging.drop(probe)
	return m, nil
}

func (m *mirror) close() {
	m.staging.clear()
	m.root.Close()
}

// state is one version of a tree.
type state struct {
	files       map[string]*staged
	directories []string
}

// change is what applying a state did.
type change struct {
	written, removed int
	failures         map[string]error
}

// apply makes the directory hold a state, besides what others have put there.
func (m *mirror) apply(s state) change {
	c := change{failures: map[string]error{}}
	c.removed = m.prune(s)
	m.known = map[string]bool{".": true}
	for _, dir := range s.directories {
		if err := m.makeDirectory(dir); err != nil {
			c.failures[dir] = err
		}
	}
	// Sorted, so that the result is the same each time when two names conflict.
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		f := s.files[name]
		if old, ours := m.files[name]; ours && old == f.digest {
			m.staging.drop(f)
			continue
		}
		err := m.makeDirectory(path.Dir(name))
		if err == nil {
			err = m.staging.place(f, name)
		}
		if err != nil {
			c.failures[name] = err
			continue
		}
		m.files[name] = f.digest
		c.written++
	}
	return c
}

func (m *mirror) prune(s state) (removed int) {
	for name, digest := range m.files {
		if _, stays := s.files[name]; stays {
			continue
		}
		delete(m.files, name)
		data, err := m.root.ReadFile(name)
		if err != nil || xxhash.Sum64(data) != digest {
			continue // someone has removed or edited it
		}
		if err := m.root.Remove(name); err == nil {
			removed++
		}
	}
	listed := map[string]bool{}
	for _, dir := range s.directories {
		listed[dir] = true
	}
	// Deepest first. Removing a directory fails if it still holds something, and it then stays.
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(m.directories))) {
		if listed[dir] {
			continue
		}
		if info, err := m.root.Lstat(dir); err == nil && info.IsDir() {
			if err := m.root.Remove(dir); err != nil {
				continue
			}
		}
		delete(m.directories, dir)
	}
	return removed
}

func (m *mirror) makeDirectory(dir string) error {
	if m.known[dir] {
		return nil
	}
	if err := m.makeDirectory(path.Dir(dir)); err != nil {
		return err
	}
	if err := m.root.Mkdir(dir, 0o777); err == nil {
		m.directories[dir] = true
	} else if info, statErr := m.root.Stat(dir); statErr != nil || !info.IsDir() {
		return err
	}
	m.known[dir] = true
	return nil
}
