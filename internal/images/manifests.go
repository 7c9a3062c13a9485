package images

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

// checkManifest returns the platform of a packed program.
func checkManifest(blob []byte) (box.Platform, error) {
	m, err := layered.Parse(blob)
	if err != nil {
		return "", err
	}
	arch, isLinux := strings.CutPrefix(string(m.Platform), "linux-")
	switch {
	case m.Platform == "":
		return "", errors.New("it is common data, and no program")
	case !isLinux || !slices.Contains(Architectures(), arch):
		return "", fmt.Errorf("it is packed for %.40q, which no box has", m.Platform)
	case !path.IsAbs(m.Program) || len(m.Args) == 0 || len(m.Layers) == 0:
		return "", errors.New("its manifest lacks the program's path, its name or its layers; pack it again")
	}
	return m.Platform, nil
}

// OfManifests returns the image that an image file holds.
func OfManifests(manifests []box.Blob) (box.Image, error) {
	image, blobs := box.Image{Programs: map[box.Platform]box.Digest{}}, map[box.Digest][]byte{}
	for _, manifest := range manifests {
		platform, err := checkManifest(manifest.Bytes)
		if err != nil {
			return box.Image{}, err
		} else if !image.Programs[platform].IsZero() {
			return box.Image{}, fmt.Errorf("it has two programs for %s; pack it again", platform)
		}
		image.Programs[platform], blobs[manifest.Digest] = manifest.Digest, manifest.Bytes
	}
	return Complete(image, blobs)
}

// readManifests returns those of an image's programs and data that are manifests. Others need not be among the blobs.
func readManifests(image box.Image, blobs map[box.Digest][]byte) (manifests []layered.Manifest, err error) {
	for _, digest := range image.Parts() {
		if !layered.IsManifest(blobs[digest]) {
			continue
		}
		manifest, err := layered.Parse(blobs[digest])
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	return manifests, nil
}

// Complete sets what an image repeats from its manifests: Pieces and NeedsRoot.
func Complete(image box.Image, blobs map[box.Digest][]byte) (box.Image, error) {
	manifests, err := readManifests(image, blobs)
	image.Pieces, image.NeedsRoot = nil, false
	listed := map[box.Digest]bool{}
	for _, manifest := range manifests {
		image.NeedsRoot = image.NeedsRoot || manifest.NeedsRoot
		for _, piece := range manifest.Pieces() {
			if !listed[piece.Digest] {
				image.Pieces, listed[piece.Digest] = append(image.Pieces, piece.Digest), true
			}
		}
	}
	return image, err
}

// CheckPieces holds an image to its manifests, and their pieces to the sizes that measure returns.
func CheckPieces(image box.Image, blobs map[box.Digest][]byte, measure func(box.Digest) (int64, error)) error {
	manifests, err := readManifests(image, blobs)
	if err != nil {
		return err
	}
	sizes := map[box.Digest]int64{}
	for _, digest := range image.Pieces {
		if _, twice := sizes[digest]; twice {
			return fmt.Errorf("%w: it has %.12s twice", ErrPieces, digest)
		}
		if sizes[digest], err = measure(digest); err != nil {
			return err
		}
	}
	used := map[box.Digest]bool{}
	for _, manifest := range manifests {
		if manifest.NeedsRoot && !image.NeedsRoot {
			return fmt.Errorf("%w: its program starts others, so set needs_root", ErrPieces)
		}
		for _, piece := range manifest.Pieces() {
			used[piece.Digest] = true
			if sizes[piece.Digest] != piece.Size {
				return fmt.Errorf("%w: its pieces lack %.12s, of %d bytes", ErrPieces, piece.Digest, piece.Size)
			}
		}
	}
	if len(used) < len(sizes) {
		return fmt.Errorf("%w: it lists pieces that no manifest has", ErrPieces)
	}
	return nil
}

// ErrPieces is the error of an image that says otherwise than its manifests.
var ErrPieces = errors.New("the image does not match its manifests")
