// Package archive is the form in which common data travels: a tar archive of
// regular files and directories.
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
	"strings"
)

// The limits of an archive.
const (
	MaxEntries  = 100_000 // files and directories
	maxPathSize = 1024
	maxNameSize = 255
)

// Check returns what keeps content from being unpacked, if anything does.
func Check(content []byte) error {
	return walk(content, func(string, bool, io.Reader) error { return nil })
}

// Unpack writes the archive's files beneath dir.
func Unpack(content []byte, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return walk(content, func(name string, isDir bool, body io.Reader) error {
		if isDir {
			return root.MkdirAll(name, 0o700)
		}
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, body)
		return errors.Join(err, file.Close())
	})
}

func walk(content []byte, visit func(name string, isDir bool, body io.Reader) error) error {
	reader := tar.NewReader(bytes.NewReader(content))
	seen, room := tree{".": true}, int64(len(content))
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("the common data is not a whole, uncompressed tar archive: %w", err)
		}
		name, isDir := path.Clean(header.Name), header.Typeflag == tar.TypeDir
		if !isDir && header.Typeflag != tar.TypeReg {
			return fmt.Errorf("%.200q in the common data is a link or a special file; only files and directories can be broadcast", name)
		}
		room -= header.Size
		if room < 0 {
			return fmt.Errorf("%.200q in the common data is larger than the archive: it is cut short, or sparse", name)
		}
		if err := seen.add(name, isDir); err != nil {
			return fmt.Errorf("%.200q in the common data: %w", name, err)
		}
		if err := visit(name, isDir, reader); err != nil {
			return err
		}
	}
}

// tree says of each path so far whether it is a directory.
type tree map[string]bool

func (t tree) add(name string, isDir bool) error {
	wasDir, known := t[name]
	switch {
	case known && wasDir && isDir:
		return nil
	case known:
		return errors.New("the name is used twice")
	case !fs.ValidPath(name) || strings.ContainsAny(name, "\\\x00"):
		return errors.New("a path must be UTF-8, have no backslash and stay inside the archive")
	case len(name) > maxPathSize || len(path.Base(name)) > maxNameSize:
		return fmt.Errorf("a path may have %d bytes, and each name in it %d", maxPathSize, maxNameSize)
	}
	if err := t.add(path.Dir(name), true); err != nil {
		return err
	}
	if len(t) > MaxEntries {
		return fmt.Errorf("there are over %d files and directories; join small files", MaxEntries)
	}
	t[name] = isDir
	return nil
}
