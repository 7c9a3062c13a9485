package dve

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/archive"
	"github.com/oddci/oddci/internal/images/layered"
)

const maxLayers = 256

// mergeLayers fills an entry with the layers of a manifest. Each layer is an entry too,
// unpacked once for all images. Its files are hard-linked, since old kernels have no overlayfs.
func (s *store) mergeLayers(ctx context.Context, e *entry, blob []byte, load box.PieceLoader) (err error) {
	e.manifest, err = layered.Parse(blob)
	switch {
	case err != nil:
		return unfitError(err.Error())
	case len(e.manifest.Layers) > maxLayers:
		return unfitError(fmt.Sprintf("the image has over %d layers", maxLayers))
	case load == nil:
		return errors.New("the program has layers, and no way to load their pieces")
	}
	m := merger{into: e.dir}
	for _, layer := range e.manifest.Layers {
		unpacked, err := s.acquire(ctx, layerKey(layer), s.verify, func(ctx context.Context, e *entry) error {
			return unpackLayer(ctx, layer, load, e.dir)
		})
		if err != nil {
			return err
		}
		e.layers = append(e.layers, unpacked)
		if err := m.merge(unpacked.dir); err != nil {
			return err
		}
	}
	e.size = entryCost * (1 + m.made)
	return nil
}

func layerKey(layer layered.Layer) entryKey {
	return entryKey{layerKind, sha256.Sum256(fmt.Append(nil, layer))}
}

type merger struct {
	into  string
	count int   // paths so far
	made  int64 // those that take room of their own: directories and symbolic links
}

func (m *merger) merge(layer string) error {
	return filepath.WalkDir(layer, func(from string, entry fs.DirEntry, err error) error {
		if err != nil || from == layer {
			return err
		}
		name := from[len(layer):]
		err = m.place(from, m.into+name, entry.Type())
		if errors.Is(err, fs.ErrExist) {
			if sameDirOrLink(from, m.into+name) {
				return nil
			}
			return unfitError(fmt.Sprintf("two layers of the image hold %.200q", name))
		}
		m.count++
		if m.count > archive.MaxEntries {
			return errTooManyFiles
		}
		return err
	})
}

func (m *merger) place(from, to string, kind fs.FileMode) error {
	if kind.IsRegular() {
		return os.Link(from, to)
	}
	m.made++
	if kind.IsDir() {
		return makeDir(to, dirMode)
	}
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

func sameDirOrLink(a, b string) bool {
	if isDir(a) && isDir(b) {
		return true
	}
	first, err := os.Readlink(a)
	second, _ := os.Readlink(b)
	return err == nil && first == second
}

// isDir does not follow a link.
func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// makeDir gives a new directory its mode whatever the umask.
func makeDir(path string, mode fs.FileMode) error {
	if err := os.Mkdir(path, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
