package extract

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
)

// staged is one version of a file, waiting in the staging directory.
type staged struct {
	temporary string // empty once it is in place, or dropped
	digest    uint64
	size      int64
}

// staging keeps files on disk until their state is complete, so that memory does not
// grow with the carousel. Its hidden directory exists only while it holds any.
type staging struct {
	root         *os.Root
	dir          string
	serial, held int
}

func newStaging(root *os.Root) staging { return staging{root: root, dir: ".oddci-" + rand.Text()} }

func (s *staging) add(data []byte, digest uint64) (*staged, error) {
	if s.held == 0 {
		if err := s.root.Mkdir(s.dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	s.serial++
	s.held++
	f := &staged{temporary: path.Join(s.dir, strconv.Itoa(s.serial)), digest: digest, size: int64(len(data))}
	if err := s.write(f.temporary, data); err != nil {
		s.drop(f)
		return nil, err
	}
	return f, nil
}

func (s *staging) write(name string, data []byte) error {
	file, err := s.root.Create(name)
	if err != nil {
		return err
	}
	allocate(file, len(data))
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// place replaces a file in one step, so that no reader sees half of it.
func (s *staging) place(f *staged, name string) error {
	err := s.root.Rename(f.temporary, name)
	if err == nil {
		s.forget(f)
	}
	return err
}

func (s *staging) drop(f *staged) {
	if f.temporary != "" {
		_ = s.root.Remove(f.temporary) // clear removes whatever is left
		s.forget(f)
	}
}

func (s *staging) forget(f *staged) {
	f.temporary = ""
	s.held--
	if s.held == 0 {
		s.clear()
	}
}

func (s *staging) clear() { _ = s.root.RemoveAll(s.dir) }
