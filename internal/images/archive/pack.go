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
	"strings"
)

// ErrTooLarge is the error of a directory that holds more than it may.
var ErrTooLarge = errors.New("too large")

const blockSize = 512

// IsHidden reports whether a name is that of a hidden file, such as .env or .git.
func IsHidden(name string) bool { return strings.HasPrefix(name, ".") }

// Listing is what an archive of a directory will hold. It depends only on the names and sizes there.
type Listing struct {
	Headers []*tar.Header
	Size    int64    // of the archive
	Hidden  []string // the paths that were left out

	dir       string
	maxSize   int64
	hiddenToo bool
	seen      tree
}

// List follows links, and reads no file. It stops once the size is over maxSize.
func List(dir string, maxSize int64, hiddenToo bool) (*Listing, error) {
	l := &Listing{dir: dir, maxSize: maxSize, hiddenToo: hiddenToo, seen: tree{".": true}, Size: 2 * blockSize}
	return l, l.add(".", nil)
}

// Pack returns the archive.
func (l *Listing) Pack() ([]byte, error) {
	packed := bytes.NewBuffer(make([]byte, 0, l.Size))
	writer := tar.NewWriter(packed)
	for _, header := range l.Headers {
		if err := write(writer, header, filepath.Join(l.dir, header.Name)); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return packed.Bytes(), err
}

// headerSize is more than a block for a long name, or one that is not ASCII.
func headerSize(header *tar.Header) int64 {
	var written bytes.Buffer
	_ = tar.NewWriter(&written).WriteHeader(header) // Pack meets the same error
	return int64(written.Len())
}

func (l *Listing) add(name string, parents []fs.FileInfo) error {
	if name != "." && !l.hiddenToo && IsHidden(path.Base(name)) {
		l.Hidden = append(l.Hidden, name)
		return nil
	}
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
		l.Headers = append(l.Headers, header)
		l.Size += headerSize(header) + (header.Size+blockSize-1)/blockSize*blockSize
	}
	if l.Size > l.maxSize {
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
