// Package images turns the programs and data that users name into blobs, and
// checks blobs that arrive as bytes. Its errors are about the user's input.
package images

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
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

// Load reads, builds and checks an image that needs no packing.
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

	image, blobs := box.Image{Programs: map[box.Platform]box.Digest{}, Data: data.Digest}, map[box.Digest]box.Blob{data.Digest: data}
	for platform, program := range programs {
		image.Programs[platform], blobs[program.Digest] = program.Digest, program
	}
	return NewBundle(image, blobs, nil), nil
}

// LoadData packs a directory of common data as a plain archive. Equal files give an equal blob.
func LoadData(dir string) (box.Blob, error) {
	listing, err := ListData(dir, MaxBlob, false)
	if err != nil {
		return box.Blob{}, err
	}
	packed, err := listing.Pack()
	return box.NewBlob(packed), err
}

// ListData lists a directory of common data that may take maxSize as an archive.
func ListData(dir string, maxSize int64, hiddenToo bool) (*archive.Listing, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the common data %q does not exist; name a directory", dir)
	} else if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the common data %q is a file; put it in a directory and name that", dir)
	}
	listing, err := archive.List(dir, maxSize, hiddenToo)
	if errors.Is(err, archive.ErrTooLarge) {
		return nil, fmt.Errorf("the common data %q is over %s, the most that goes on air; compress it, or move some into the tasks' input",
			dir, humanize.IBytes(uint64(maxSize)))
	} else if err != nil {
		return nil, fmt.Errorf("common data: %w", err)
	}
	return listing, nil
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
		return nil, fmt.Errorf("the program %q does not exist; %w", path, errWhatToGive)
	case err != nil:
		return nil, err
	case info.IsDir():
		return recipe(target).Build(ctx, path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("the program %q is not a regular file; %w", path, errWhatToGive)
	}
	if err := checkSize(info.Size()); err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return os.ReadFile(path)
}
