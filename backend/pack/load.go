// Package pack turns the programs and data that users name into an image. A dynamically linked
// program or a script becomes layers that hold all that it needs. The package finds that by reading
// files, and never runs the program. Its errors are about the user's input.
//
// This package is no stable API, and may change in any release.
package pack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/images/layered"
)

// Options hold for all that a [Loader] loads.
type Options struct {
	Dir    string // that relative paths start from; empty is the working directory
	Native bool   // build Go packages for Linux on this machine's architecture, and not for WASI
	Hidden bool   // keep hidden files in common data and in added folders
	Always bool   // pack even a static executable

	// Compressing, if set, is told how many bytes are about to be compressed.
	Compressing func(size int64)
}

// Source names the parts of an image.
type Source struct {
	// Programs are builds of one program: as in [images.Source], or scripts, dynamically
	// linked programs, names on the PATH, or image files. None means the built-in program.
	Programs []string
	With     []string // further programs, files, folders, libraries and Python packages
	Roots    []string // the systems to take them from; none means this machine
	Data     string   // the directory of common data, if any
}

// Loader loads images that may share parts, and keeps their blobs.
type Loader struct {
	Options
	Report Report

	loaded  map[string]map[box.Platform]box.Digest // by all that a program was made from
	data    map[dataKey]box.Digest
	blobs   map[box.Digest]box.Blob
	pieces  layered.Store
	cache   *cache
	roots   roots
	systems map[string][]*system
}

// NewLoader returns a loader, which must be closed.
func NewLoader(options Options) *Loader {
	return &Loader{
		Options: options, loaded: map[string]map[box.Platform]box.Digest{}, data: map[dataKey]box.Digest{},
		blobs: map[box.Digest]box.Blob{}, pieces: layered.Store{},
		cache: &cache{limit: maxCache}, roots: roots{host: thisMachine(options.Dir)}, systems: map[string][]*system{},
	}
}

// Close removes temporary files. The bundles stay usable.
func (l *Loader) Close() {
	l.roots.close()
	l.cache.trim()
}

// Load reads, builds, packs and checks one image.
func Load(ctx context.Context, source Source, options Options) (images.Bundle, Report, error) {
	l := NewLoader(options)
	defer l.Close()
	image, err := l.load(ctx, source)
	if err != nil {
		return images.Bundle{}, Report{}, err
	}
	return l.Bundle(image), l.Report, nil
}

func (l *Loader) load(ctx context.Context, source Source) (image box.Image, err error) {
	if err := l.CheckData(source.Data); err != nil { // first, because a build takes longer to fail
		return image, err
	}
	if image.Programs, err = l.Programs(ctx, source); err != nil {
		return image, err
	}
	if len(image.Programs) == 0 {
		image.Programs[box.WASI] = l.Keep(builtin.Blob())
	}
	if source.Data != "" {
		image.Data, err = l.Data(ctx, source.Data, image)
	}
	return image, err
}

// ProgramError is about one of a source's programs.
type ProgramError struct {
	Index int
	error
}

func (e *ProgramError) Unwrap() error { return e.error }

// Programs returns the builds of a source's programs.
func (l *Loader) Programs(ctx context.Context, source Source) (map[box.Platform]box.Digest, error) {
	all, named := map[box.Platform]box.Digest{}, map[box.Platform]string{}
	for i, name := range source.Programs {
		builds, err := l.loadOnce(ctx, name, source.With, source.Roots)
		if err != nil {
			return nil, &ProgramError{i, err}
		}
		for platform, digest := range builds {
			if other, taken := named[platform]; taken {
				return nil, &ProgramError{i, fmt.Errorf("%q and %q are both for %s; give one program for each platform", other, name, platform)}
			}
			all[platform], named[platform] = digest, name
		}
	}
	delete(named, box.WASI)
	if len(named) == 0 && len(source.With)+len(source.Roots) > 0 {
		return nil, errors.New("--with and --root go with a Linux program or a script; name one with --image, or give files to a WASI program with --data")
	}
	return all, nil
}

// ErrNative is the error of [Loader.Module] for a program that needs Linux.
var ErrNative = errors.New("it is not for WASI")

// Module returns a WASI program. It builds a Go package for WASI, whatever the options say.
func (l *Loader) Module(ctx context.Context, name string) (box.Digest, error) {
	start, _ := l.roots.host.named(name).read(maxFirstLine) // what cannot be read gets its error below
	if layered.IsFile(start) || l.needsPacking(name, start, false, false) {
		return box.Digest{}, ErrNative
	}
	key := fmt.Sprintf("%q for WASI", name)
	if l.loaded[key] == nil {
		bundle, err := images.Load(ctx, images.Source{Programs: []string{l.local(name)}})
		if err != nil {
			return box.Digest{}, err
		}
		l.loaded[key] = bundle.Image.Programs
		l.Keep(bundle.Blobs[0])
	}
	digest, ok := l.loaded[key][box.WASI]
	if !ok {
		return digest, ErrNative
	}
	return digest, nil
}

// loadOnce spares a job's blocks from building the same program again.
func (l *Loader) loadOnce(ctx context.Context, name string, with, roots []string) (builds map[box.Platform]box.Digest, err error) {
	key := fmt.Sprintf("%q %q %q %t", name, with, roots, l.Hidden)
	if l.loaded[key] == nil {
		l.loaded[key], err = l.loadProgram(ctx, name, with, roots)
	}
	return l.loaded[key], err
}

// Keep adds a blob to those of the loader.
func (l *Loader) Keep(blob box.Blob) box.Digest {
	l.blobs[blob.Digest] = blob
	return blob.Digest
}

// Blobs returns all that was loaded, each once, apart from pieces.
func (l *Loader) Blobs() []box.Blob {
	return slices.SortedFunc(maps.Values(l.blobs), func(a, b box.Blob) int { return bytes.Compare(a.Digest[:], b.Digest[:]) })
}

// Pieces returns the pieces of all that was loaded.
func (l *Loader) Pieces() layered.Store { return l.pieces }

// Bundle completes an image whose programs and data come from this loader.
func (l *Loader) Bundle(image box.Image) images.Bundle {
	return images.NewBundle(image, l.blobs, l.pieces)
}

func (l *Loader) local(name string) string {
	if l.Dir == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(l.Dir, name)
}
