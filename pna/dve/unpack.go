package dve

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/archive"
	"github.com/oddci/oddci/internal/images/layered"
)

const (
	maxPathSize = 1024
	maxNameSize = 255
	// A task may run as another user than the pool, so everyone can read the store's
	// files. The pool's own directory keeps other users out.
	dirMode, fileMode = 0o755, 0o644
)

// unpacker writes the entries of a layer. No entry lies beneath a symbolic link, and
// no link leads out of the directory.
type unpacker struct {
	root *os.Root
	seen map[string]byte // the tar type of each path so far
	room int64           // bytes that files may still take; it stops sparse ones
}

// unpackLayer writes a layer's files beneath dir. What is wrong with the layer itself is an [unfitError].
func unpackLayer(ctx context.Context, layer layered.Layer, load box.PieceLoader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var loadErr error
	loadPiece := func(digest box.Digest) (piece []byte, _ error) {
		loadErr = ctx.Err()
		if loadErr == nil {
			piece, loadErr = load(digest)
		}
		return piece, loadErr
	}
	u := unpacker{root, map[string]byte{".": tar.TypeDir}, layer.Size}
	err = layer.Read(loadPiece, u.unpack)
	switch {
	case loadErr != nil:
		return fmt.Errorf("load a piece of the image: %w", loadErr)
	case err == nil || isHostError(err):
		return err
	}
	return unfitError("a layer of the image cannot be unpacked: " + err.Error())
}

func (u *unpacker) unpack(reader *tar.Reader) error {
	for range 2 * archive.MaxEntries { // a directory may be named again
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := u.write(header, reader); err != nil {
			return fmt.Errorf("%.200q: %w", header.Name, err)
		}
	}
	return errTooManyFiles
}

var errTooManyFiles = unfitError(fmt.Sprintf("the image has over %d files and directories", archive.MaxEntries))

func (u *unpacker) write(header *tar.Header, body io.Reader) error {
	name := path.Clean(header.Name)
	if err := u.add(name, header.Typeflag); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return nil
	case tar.TypeReg:
		return u.writeFile(name, header, body)
	case tar.TypeSymlink:
		if len(header.Linkname) > maxPathSize {
			return fmt.Errorf("a link's target may have %d bytes", maxPathSize)
		}
		return u.root.Symlink(linkWithin(name, header.Linkname), name)
	case tar.TypeLink:
		target := path.Clean(header.Linkname)
		if u.seen[target] != tar.TypeReg {
			return errors.New("a hard link must name an earlier file of its layer")
		}
		return u.root.Link(target, name)
	}
	return errors.New("only files, directories and links can be packed")
}

// add checks a new path, and makes the directories up to it.
func (u *unpacker) add(name string, kind byte) error {
	earlier, known := u.seen[name]
	switch {
	case known && earlier == tar.TypeDir && kind == tar.TypeDir:
		return nil
	case known:
		return fmt.Errorf("%.200q is there already, as a file or a link", name)
	case !fs.ValidPath(name):
		return errors.New("a path must be UTF-8, be relative and stay inside the layer")
	case len(name) > maxPathSize || len(path.Base(name)) > maxNameSize:
		return fmt.Errorf("a path may have %d bytes, and each name in it %d", maxPathSize, maxNameSize)
	}
	if err := u.add(path.Dir(name), tar.TypeDir); err != nil {
		return err
	}
	if len(u.seen) > archive.MaxEntries {
		return errTooManyFiles
	}
	u.seen[name] = kind
	if kind != tar.TypeDir {
		return nil
	}
	return u.root.Mkdir(name, dirMode)
}

func (u *unpacker) writeFile(name string, header *tar.Header, body io.Reader) error {
	u.room -= header.Size
	if u.room < 0 {
		return errors.New("it is larger than its layer, which is cut short or sparse")
	}
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	mode := fs.FileMode(header.Mode)&0o200 | 0o444
	if header.Mode&0o111 != 0 {
		mode |= 0o111
	}
	_, err = io.Copy(file, body)
	// Python compares the time of a source file with the one in its cached bytecode.
	return errors.Join(err, file.Chmod(mode), file.Close(), u.root.Chtimes(name, header.ModTime, header.ModTime))
}

// linkWithin returns a relative target that means the same whether or not the image is
// the root directory. It has ".." only at its start, so no chain of links can leave.
func linkWithin(name, target string) string {
	from := path.Dir("/" + name)
	if !path.IsAbs(target) {
		target = path.Join(from, target)
	}
	target, up := path.Clean(target), ""
	for from != "/" && !strings.HasPrefix(target+"/", from+"/") {
		from, up = path.Dir(from), up+"../"
	}
	return filepath.FromSlash(path.Clean("./" + up + strings.TrimPrefix(target, from)))
}

// unpackArchive writes common data that is one plain archive.
func unpackArchive(content []byte, dir string) error {
	if err := archive.Check(content); err != nil {
		return unfitError(err.Error())
	}
	if err := archive.Unpack(content, dir); err != nil {
		return err
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.Chmod(path, dirMode)
		}
		return os.Chmod(path, fileMode)
	})
}
