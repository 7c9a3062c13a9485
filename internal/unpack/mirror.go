package unpack

import (
	"crypto/rand"
	"errors"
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
	root *os.Root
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
	probe := temporaryIn(".")
	if err := errors.Join(root.WriteFile(probe, nil, 0o666), root.Remove(probe)); err != nil {
		root.Close()
		return nil, &fs.PathError{Op: "write in", Path: dir, Err: fs.ErrPermission}
	}
	return &mirror{root: root, files: map[string]uint64{}, directories: map[string]bool{}}, nil
}

func temporaryIn(dir string) string { return path.Join(dir, ".oddci-"+rand.Text()) }

// state is one version of a tree.
type state struct {
	files       map[string][]byte
	directories []string
}

// change is what applying a state did.
type change struct {
	written, removed int
	failures         map[string]error
}

// apply makes the directory hold a state, besides what others have put there.
// A file with nil data is unchanged since the last time.
func (m *mirror) apply(s state) change {
	c := change{failures: map[string]error{}}
	c.removed = m.prune(s)
	m.known = map[string]bool{".": true}
	for _, dir := range s.directories {
		if err := m.makeDirectory(dir); err != nil {
			c.failures[dir] = err
		}
	}
	// In order, so that the same name wins whenever two cannot both exist.
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		data := s.files[name]
		if data == nil {
			continue
		}
		digest := xxhash.Sum64(data)
		if old, ours := m.files[name]; ours && old == digest {
			continue
		}
		if err := m.write(name, data); err != nil {
			c.failures[name] = err
			continue
		}
		m.files[name] = digest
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
		// A file that someone has edited since is theirs.
		if data, err := m.root.ReadFile(name); err == nil && xxhash.Sum64(data) == digest && m.root.Remove(name) == nil {
			removed++
		}
	}
	listed := map[string]bool{}
	for _, dir := range s.directories {
		listed[dir] = true
	}
	// The deepest first. One that still holds something refuses to go.
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(m.directories))) {
		if info, err := m.root.Lstat(dir); !listed[dir] && (err != nil || !info.IsDir() || m.root.Remove(dir) == nil) {
			delete(m.directories, dir)
		}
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

// write replaces a file in one step, so that no reader sees half of it.
func (m *mirror) write(name string, data []byte) error {
	if err := m.makeDirectory(path.Dir(name)); err != nil {
		return err
	}
	temporary := temporaryIn(path.Dir(name))
	err := m.root.WriteFile(temporary, data, 0o666)
	if err == nil {
		err = m.root.Rename(temporary, name)
	}
	if err != nil {
		_ = m.root.Remove(temporary) // it may never have been created
	}
	return err
}
