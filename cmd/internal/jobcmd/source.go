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

// source is a block's input on this machine. The zero value is none, as for a range.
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

// read gives use the input as the backend takes it.
func (s source) read(use func(io.Reader) error) error {
	if s.path == "" {
		return use(nil)
	}
	if s.directory {
		archive, w := io.Pipe()
		defer archive.Close()
		go func() { w.CloseWithError(backend.WriteDirectory(w, os.DirFS(s.path))) }()
		return use(archive)
	}
	file, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}

func (s source) close() {
	if s.spool != nil {
		_ = s.spool.Remove() // or a later command does
	}
}
