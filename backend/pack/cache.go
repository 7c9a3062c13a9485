package pack

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/oddci/oddci/internal/images/layered"
)

const (
	maxCache = 4 << 30
	// cacheVersion rises when equal files come to give other layers, as with another release of the compressor.
	cacheVersion = 1
)

// cache keeps compressed layers between commands, each as an image file with one layer. A file stays
// open while its pieces are in use, so another process may remove it at any time.
type cache struct {
	dir   string // empty until it is open, and if the user has none
	limit int64
}

func (c *cache) open() {
	dir, err := os.UserCacheDir()
	dir = filepath.Join(dir, "oddci", "layers")
	if err == nil && os.MkdirAll(dir, 0o700) == nil {
		c.dir = dir
	}
}

func (c *cache) path(p *part) string {
	return filepath.Join(c.dir, fmt.Sprintf("%s-%d%s-%d", p.sum, p.method.Quality, p.method.Filter, cacheVersion))
}

// find fills in a part from the cache. A damaged file counts as none, and is replaced.
func (c *cache) find(p *part) {
	if c.dir == "" {
		return
	}
	file, err := os.Open(c.path(p))
	if err != nil {
		return
	}
	if p.readFrom(file) != nil {
		file.Close()
		return
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // or it is removed sooner
}

func (p *part) readFrom(file *os.File) error {
	pieces := layered.Store{}
	manifests, err := addImageFile(pieces, file)
	if err != nil {
		return err
	}
	manifest, err := layered.Parse(manifests[0].Bytes)
	if err != nil || len(manifest.Layers) != 1 {
		return layered.ErrFile
	}
	p.layer, p.pieces = manifest.Layers[0], pieces
	return nil
}

// make compresses a part, and keeps it if it can.
func (c *cache) make(ctx context.Context, p *part) error {
	file, err := os.CreateTemp(c.dir, "new-")
	if err != nil && c.dir != "" {
		return new(cache).make(ctx, p)
	} else if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := p.compressTo(ctx, file); err != nil {
		file.Close()
		return err
	}
	if c.dir != "" {
		_ = os.Rename(file.Name(), c.path(p)) // or it is compressed again next time
	}
	return p.readFrom(file)
}

func (p *part) compressTo(ctx context.Context, file *os.File) error {
	out := layered.NewFileWriter(file)
	layer, err := p.method.WriteLayer(func(archive *tar.Writer) error {
		sum, err := p.write(ctx, archive)
		if err == nil && sum != p.sum {
			err = errors.New("files changed while they were packed; try again")
		}
		return err
	}, out.Piece)
	if err != nil {
		return err
	}
	return errors.Join(out.Manifest(layered.Manifest{Layers: []layered.Layer{layer}}.Blob()), out.Close())
}

// trim removes the files that were used longest ago, until the rest fit.
func (c *cache) trim() {
	entries, _ := os.ReadDir(c.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(b.ModTime().Compare(a.ModTime()), cmp.Compare(a.Name(), b.Name()))
	})
	const block = 4096 // the least that a file takes
	var size int64
	for _, info := range files {
		size += max(info.Size(), block)
		if size > c.limit {
			_ = os.Remove(filepath.Join(c.dir, info.Name())) // another process was first
		}
	}
}
