package jobcmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/tempdir"
)

// unstored stands for the digest of an input until the station has it.
var unstored = box.Digest{1}

// source is a file or directory on this machine that a block reads.
type source struct {
	name, path string
	directory  bool
	spool      *tempdir.Dir // holds the copy of a stream that can be read only once
}

func openSource(name string, stdin io.Reader) (source, error) {
	if name == "-" {
		return spool("stdin", stdin)
	}
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return source{}, fmt.Errorf("%s does not exist: check the path", name)
	} else if err != nil {
		return source{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return source{}, err
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return spool(name, file)
	}
	return source{name: name, path: name, directory: info.IsDir()}, nil
}

func spool(name string, stream io.Reader) (source, error) {
	dir, err := tempdir.Make("", "input")
	if err != nil {
		return source{}, err
	}
	s := source{name: name, path: filepath.Join(dir.Path, "input"), spool: dir}
	file, err := os.Create(s.path)
	if err == nil {
		_, err = io.Copy(file, stream)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		s.close()
	}
	return s, err
}

func (s source) input(digest box.Digest) backend.Input {
	if s.directory {
		return backend.Input{Name: s.name, Directory: digest}
	}
	return backend.Input{Name: s.name, File: digest}
}

// open returns the input as the backend takes it.
func (s source) open() (io.ReadCloser, error) {
	if !s.directory {
		return os.Open(s.path)
	}
	archive, w := io.Pipe()
	go func() { w.CloseWithError(backend.WriteDirectory(w, os.DirFS(s.path))) }()
	return archive, nil
}

func (s source) close() {
	if s.spool != nil {
		_ = s.spool.Remove() // or a later command does
	}
}
