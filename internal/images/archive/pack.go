package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// ErrTooLarge is the error of a directory that holds more than it may.
var ErrTooLarge = errors.New("too large")

const blockSize = 512

// Pack returns an archive of dir that depends only on its names and contents.
// Links are followed. Sizes are added up, and held to maxSize, before any file is read.
func Pack(dir string, maxSize int64) ([]byte, error) {
	list := listing{dir: dir, maxSize: maxSize, seen: tree{".": true}, size: 2 * blockSize}
	if err := list.add(".", nil); err != nil {
		return nil, err
	}
	packed := bytes.NewBuffer(make([]byte, 0, list.size))
	writer := tar.NewWriter(packed)
	for _, header := range list.headers {
		if err := write(writer, header, filepath.Join(dir, header.Name)); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	if int64(packed.Len()) > maxSize { // long names take further blocks
		return nil, ErrTooLarge
	}
	return packed.Bytes(), nil
}

type listing struct {
	dir           string
	size, maxSize int64
	seen          tree
	headers       []*tar.Header
}

func (l *listing) add(name string, parents []fs.FileInfo) error {
	source := filepath.Join(l.dir, name)
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := l.seen.add(name, info.IsDir()); err != nil {
		return fmt.Errorf("%q: %w", source, err)
	}
	header := &tar.Header{Name: name + "/", Typeflag: tar.TypeDir, Mode: 0o755}
	switch {
	case info.Mode().IsRegular():
		header = &tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o644, Size: info.Size()}
	case !info.IsDir():
		return fmt.Errorf("%q is neither a file nor a directory; move it out of the common data", source)
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return fmt.Errorf("%q is a link to a directory that holds it; remove the link", source)
	}
	if name != "." {
		l.headers = append(l.headers, header)
		l.size += blockSize + (header.Size+blockSize-1)/blockSize*blockSize
	}
	if l.size > l.maxSize {
		return ErrTooLarge
	}
	if !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(source)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = l.add(path.Join(name, entries[i].Name()), append(parents, info))
	}
	return err
}

func write(writer *tar.Writer, header *tar.Header, source string) error {
	if err := writer.WriteHeader(header); err != nil || header.Typeflag == tar.TypeDir {
		return err
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	n, err := io.Copy(writer, file)
	if errors.Is(err, tar.ErrWriteTooLong) || err == nil && n != header.Size {
		return fmt.Errorf("%q changed while it was read; try again", source)
	}
	return err
}
