package images

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/archive"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/technical"
)

var errWhatToGive = technical.Or("give a WASI module (.wasm), a Linux executable, a #! script or a Go package directory",
	"choose a WASI module (.wasm) or a static Linux executable")

// CheckProgram returns the platform that code is for, or why no box can run it.
// It reads headers only: whether a module compiles shows in a sandbox.
func CheckProgram(code []byte) (box.Platform, error) {
	if err := checkSize(int64(len(code))); err != nil {
		return "", err
	}
	starts := func(magic string) bool { return bytes.HasPrefix(code, []byte(magic)) }
	switch {
	case starts("\x00asm"):
		return box.WASI, checkModule(code)
	case starts("\x7fELF"):
		return checkExecutable(code)
	case starts("#!"):
		return "", errors.New("it is a script, and boxes have no interpreter; pack it with oddci pack")
	case layered.IsManifest(code):
		return checkManifest(code)
	case layered.IsFile(code):
		return "", errors.New("it is a whole file from oddci pack, which goes to --image of a job or to POST /api/v1/images")
	case starts("MZ"), starts("\xcf\xfa\xed\xfe"):
		return "", fmt.Errorf("it is a Windows or macOS program; %w", errWhatToGive)
	}
	return "", fmt.Errorf("it is not a WASI module or a Linux executable; %w", errWhatToGive)
}

// CheckData returns why a box would refuse an archive of common data, if it would.
func CheckData(content []byte) error {
	if err := checkSize(int64(len(content))); err != nil {
		return fmt.Errorf("common data: %w", err)
	}
	if !layered.IsManifest(content) {
		return archive.Check(content)
	}
	manifest, err := layered.Parse(content)
	if err == nil && manifest.Platform != "" {
		err = errors.New("it is a packed program")
	}
	if err != nil {
		return fmt.Errorf("common data: %w", err)
	}
	return nil
}

// Check holds an image to its blobs, which find returns by digest.
func Check(image box.Image, find func(box.Digest) ([]byte, error)) error {
	if len(image.Programs) == 0 {
		return errors.New("the image has no program")
	}
	for claimed, digest := range image.Programs {
		code, err := find(digest)
		if err != nil {
			return err
		}
		if platform, err := CheckProgram(code); err != nil {
			return fmt.Errorf("the program for %.40q: %w", claimed, err)
		} else if platform != claimed {
			return fmt.Errorf("the program for %.40q is built for %s", claimed, platform)
		}
	}
	if image.Data.IsZero() {
		return nil
	}
	content, err := find(image.Data)
	if err != nil {
		return err
	}
	return CheckData(content)
}

func checkSize(size int64) error {
	if size > MaxBlob {
		return fmt.Errorf("it has %s, and a carousel module holds at most %s; make it smaller",
			humanize.IBytes(uint64(size)), humanize.IBytes(MaxBlob))
	}
	return nil
}
