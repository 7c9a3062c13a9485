package pack

import (
	"archive/tar"
	"context"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/layered"
)

// The most common data that stays a plain archive, for native programs and for WASI. A box
// holds such an archive in memory, and twice while it arrives.
const (
	maxPlainData    = layered.MaxPiece
	maxPlainForTabs = 16 << 20
)

// CheckData refuses common data that is past the limits, and reads no file for that. An empty name passes.
func (l *Loader) CheckData(dir string) error {
	if dir == "" {
		return nil
	}
	_, err := images.ListData(l.local(dir), layered.MaxSize, l.Hidden)
	return err
}

// Data packs the common data of an image's programs. Equal files give an equal digest. Browser
// tabs read only plain archives, so for an image that they can run more stays plain.
func (l *Loader) Data(ctx context.Context, dir string, image box.Image) (digest box.Digest, err error) {
	limit := int64(maxPlainData)
	if _, forTabs := image.Programs[box.WASI]; forTabs || len(image.Programs) == 0 {
		limit = maxPlainForTabs
	}
	key := dataKey{dir, l.Hidden, limit}
	if l.data[key].IsZero() {
		l.data[key], err = l.packData(ctx, dir, limit)
	}
	return l.data[key], err
}

// dataKey is all that packed data depends on, besides its files.
type dataKey struct {
	dir      string
	hidden   bool
	maxPlain int64
}

func (l *Loader) packData(ctx context.Context, dir string, maxPlain int64) (box.Digest, error) {
	listing, err := images.ListData(l.local(dir), layered.MaxSize, l.Hidden)
	if err != nil {
		return box.Digest{}, err
	}
	for _, name := range listing.Hidden {
		l.Report.Hidden = appendNew(l.Report.Hidden, filepath.Join(dir, name))
	}
	if listing.Size <= maxPlain {
		packed, err := listing.Pack()
		return l.Keep(box.NewBlob(packed)), err
	}
	top := l.roots.host.named(dir)
	var entries []entry
	for _, header := range listing.Headers {
		e := entry{name: strings.TrimSuffix(header.Name, "/"), mode: fs.FileMode(header.Mode), size: header.Size, from: top.join(header.Name).real()}
		if header.Typeflag == tar.TypeDir {
			e.mode |= fs.ModeDir
		}
		entries = append(entries, e)
	}
	return l.finish(ctx, layered.Manifest{}, split([][]entry{entries}, layered.ForData))
}
