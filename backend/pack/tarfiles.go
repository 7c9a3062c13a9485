package pack

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
)

// tarFiles is the storage of an uncompressed tar archive. Its files are read where
// they lie, so that its links and names need not suit this machine's file system.
type tarFiles struct {
	archive  io.ReaderAt
	members  map[string]member
	children map[string][]string
}

type member struct {
	header *tar.Header
	offset int64
}

func newTarFiles(archive io.ReaderAt) *tarFiles {
	return &tarFiles{archive, map[string]member{"/": {header: &tar.Header{Typeflag: tar.TypeDir}}}, map[string][]string{}}
}

// oneFile returns a storage that holds only an executable.
func oneFile(name string, code []byte) *tarFiles {
	t := newTarFiles(bytes.NewReader(code))
	t.add(name, member{header: &tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o755, Size: int64(len(code))}})
	return t
}

func indexTar(archive io.ReaderAt, size int64) (*tarFiles, error) {
	t := newTarFiles(archive)
	position := io.NewSectionReader(archive, 0, size)
	reader := tar.NewReader(position)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		offset, _ := position.Seek(0, io.SeekCurrent) // it cannot fail
		if name := path.Join("/", header.Name); name != "/" {
			t.add(name, member{header, offset})
		}
	}
	for name, m := range t.members {
		if target, ok := t.members[path.Join("/", m.header.Linkname)]; ok && m.header.Typeflag == tar.TypeLink {
			t.members[name] = target
		}
	}
	for _, names := range t.children {
		slices.Sort(names)
	}
	return t, nil
}

func (t *tarFiles) add(name string, m member) {
	parent := path.Dir(name)
	if _, ok := t.members[parent]; !ok {
		t.add(parent, member{header: &tar.Header{Name: parent, Typeflag: tar.TypeDir}})
	}
	if _, ok := t.members[name]; !ok {
		t.children[parent] = append(t.children[parent], path.Base(name))
	}
	t.members[name] = m
}

func (t *tarFiles) lstat(name string) (fs.FileInfo, error) {
	m, ok := t.members[name]
	if !ok || m.header.Typeflag == tar.TypeLink {
		return nil, &fs.PathError{Op: "find", Path: name, Err: fs.ErrNotExist}
	}
	return m.header.FileInfo(), nil
}

func (t *tarFiles) readLink(name string) (string, error) { return t.members[name].header.Linkname, nil }
func (t *tarFiles) list(dir string) []string             { return t.children[dir] }

func (t *tarFiles) open(name string) (content, error) {
	m := t.members[name]
	return section{io.NewSectionReader(t.archive, m.offset, m.header.Size)}, nil
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }
