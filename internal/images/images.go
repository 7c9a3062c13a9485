// Package images turns the programs and data that users name into blobs, and
// checks blobs that arrive as bytes. Its errors are about the user's input.
package images

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/archive"
	"github.com/oddci/oddci/internal/images/builtin"
)

// MaxBlob is the largest program or archive of common data, in bytes. Each
// travels as one carousel module, which has at most 65,536 blocks.
const MaxBlob = 250 << 20

// Source names the parts of an image.
type Source struct {
	// Programs are builds of one program: .wasm files, static Linux executables
	// or Go package directories. DIR@wasi or DIR@arm64 builds for that platform.
	// None means the built-in program.
	Programs []string
	Data     string // the directory of common data, if any
	Native   bool   // build directories for Linux on this machine's architecture, not for WASI
}

// Bundle is an image with its bytes.
type Bundle struct {
	Image box.Image
	Blobs []box.Blob // programs by platform, then the data
}

// Load reads, builds and checks an image.
func Load(ctx context.Context, source Source) (Bundle, error) {
	var data box.Blob
	var err error
	if source.Data != "" { // first, because a build takes longer to fail
		if data, err = LoadData(source.Data); err != nil {
			return Bundle{}, err
		}
	}
	programs := map[box.Platform]box.Blob{box.WASI: builtin.Blob()}
	if len(source.Programs) > 0 {
		target := box.WASI
		if source.Native {
			target = box.Linux(runtime.GOARCH)
		}
		if programs, err = loadPrograms(ctx, source.Programs, target, programRecipe, CheckProgram); err != nil {
			return Bundle{}, err
		}
	}

	bundle := Bundle{Image: box.Image{Programs: map[box.Platform]box.Digest{}, Data: data.Digest}}
	for _, platform := range slices.Sorted(maps.Keys(programs)) {
		bundle.Image.Programs[platform] = programs[platform].Digest
		bundle.Blobs = append(bundle.Blobs, programs[platform])
	}
	if source.Data != "" {
		bundle.Blobs = append(bundle.Blobs, data)
	}
	return bundle, nil
}

// Program returns the build for a platform, as a sandbox takes it.
func (b Bundle) Program(platform box.Platform) (program box.Program, ok bool) {
	code, ok := b.Image.Programs[platform]
	program.Platform = platform
	for _, blob := range b.Blobs {
		switch blob.Digest {
		case code:
			program.Code = blob
		case b.Image.Data:
			program.Data = blob
		}
	}
	return program, ok
}

// Size returns the bytes of all blobs.
func (b Bundle) Size() (size int64) {
	for _, blob := range b.Blobs {
		size += int64(len(blob.Bytes))
	}
	return size
}

// LoadData packs a directory of common data. Equal files give an equal blob.
func LoadData(dir string) (box.Blob, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return box.Blob{}, fmt.Errorf("the common data %q does not exist; name a directory", dir)
	} else if err == nil && !info.IsDir() {
		return box.Blob{}, fmt.Errorf("the common data %q is a file; put it in a directory and name that", dir)
	}
	packed, err := archive.Pack(dir, MaxBlob)
	if errors.Is(err, archive.ErrTooLarge) {
		return box.Blob{}, fmt.Errorf("the common data %q is over %s, the most that a carousel module holds; compress it, or move some into the tasks' input",
			dir, humanize.IBytes(MaxBlob))
	} else if err != nil {
		return box.Blob{}, fmt.Errorf("common data: %w", err)
	}
	return box.NewBlob(packed), nil
}

func loadPrograms(ctx context.Context, paths []string, target box.Platform, recipe func(box.Platform) Recipe,
	check func([]byte) (box.Platform, error),
) (map[box.Platform]box.Blob, error) {
	programs, named := map[box.Platform]box.Blob{}, map[box.Platform]string{}
	for _, path := range paths {
		code, err := readProgram(ctx, path, target, recipe)
		if err != nil {
			return nil, err
		}
		platform, err := check(code)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", path, err)
		}
		if other, taken := named[platform]; taken {
			return nil, fmt.Errorf("%q and %q are both for %s; give one program for each platform", other, path, platform)
		}
		programs[platform], named[platform] = box.NewBlob(code), path
	}
	return programs, nil
}

func readProgram(ctx context.Context, path string, target box.Platform, recipe func(box.Platform) Recipe) ([]byte, error) {
	info, err := os.Stat(path)
	if at := strings.LastIndexByte(path, '@'); err != nil && at > 0 {
		if info, err := os.Stat(path[:at]); err == nil && info.IsDir() {
			if target, err = namedPlatform(path[at+1:]); err != nil {
				return nil, fmt.Errorf("cannot build %q %w", path[:at], err)
			}
			return recipe(target).Build(ctx, path[:at])
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the program %q does not exist; %s", path, whatToGive)
	case err != nil:
		return nil, err
	case info.IsDir():
		return recipe(target).Build(ctx, path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("the program %q is not a regular file; %s", path, whatToGive)
	}
	if err := checkSize(info.Size()); err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return os.ReadFile(path)
}
