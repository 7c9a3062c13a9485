// Package layered is the format of packed programs and of large common data. The blob
// that an image names is a manifest. It lists layers, each a compressed tar archive that
// is cut into pieces. Pieces are blobs too, so the manifest's digest vouches for them all.
package layered

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/stored"
)

const (
	// MaxPiece is the largest piece, in bytes.
	MaxPiece = 4 << 20
	// MaxSize is the most bytes that the layers of one manifest unpack to.
	MaxSize = 2 << 30

	magic       = "OddCI layers\n"
	format      = 1
	maxManifest = 1 << 20
)

// Manifest describes a packed program or, without a Platform, common data.
type Manifest struct {
	Format   int          `json:"format"`
	Platform box.Platform `json:"platform,omitempty"`

	// Program is the absolute path of the executable, and Args its first arguments from
	// argv[0] on. For a script it is the interpreter, and Args end with the script's path.
	Program string   `json:"program,omitempty"`
	Args    []string `json:"args,omitempty"`
	Env     []string `json:"env,omitempty"` // NAME=VALUE

	// A sandbox that cannot change its root starts a dynamically linked Program through
	// its Loader, with these directories of libraries.
	Loader    string   `json:"loader,omitempty"`
	Libraries []string `json:"libraries,omitempty"`
	// NeedsRoot marks a program that starts others, and so needs a root directory of its own.
	NeedsRoot bool `json:"needs_root,omitempty"`

	Layers []Layer `json:"layers"` // no two hold the same file
}

// Layer is files that change together.
type Layer struct {
	Size   int64   `json:"size"` // of the tar archive
	Filter Filter  `json:"filter,omitempty"`
	Pieces []Piece `json:"pieces"`
}

// Piece is a part of a layer's compressed archive.
type Piece struct {
	Digest box.Digest `json:"digest"`
	Size   int64      `json:"size"`
}

// IsManifest tells a manifest from an executable, a module or a plain archive.
func IsManifest(blob []byte) bool { return bytes.HasPrefix(blob, []byte(magic)) }

// Blob encodes the manifest: its magic line, and JSON.
func (m Manifest) Blob() box.Blob {
	m.Format = format
	text, _ := json.Marshal(m) // it is plain data
	return box.NewBlob(append([]byte(magic), text...))
}

// Parse decodes a manifest, and checks its sizes.
func Parse(blob []byte) (Manifest, error) {
	text, ok := bytes.CutPrefix(blob, []byte(magic))
	if !ok || len(text) > maxManifest {
		return Manifest{}, errors.New("it is not a manifest of layers")
	}
	m, err := stored.Decode[Manifest](text, format)
	if err != nil {
		return m, fmt.Errorf("the manifest of layers: %w", err)
	}
	left := int64(MaxSize)
	for _, layer := range m.Layers {
		if layer.Size < 0 || layer.Size > left {
			return m, errors.New("its layers unpack to more than 2 GiB")
		}
		left -= layer.Size
		if layer.Filter != "" && layer.Filter != X86 {
			return m, fmt.Errorf("a layer has the unknown filter %.40q; use a newer release", layer.Filter)
		}
		if slices.ContainsFunc(layer.Pieces, func(p Piece) bool { return p.Size < 1 || p.Size > MaxPiece }) {
			return m, errors.New("a piece of a layer is empty, or larger than 4 MiB")
		}
	}
	return m, nil
}

// Pieces lists the pieces of all layers, in order.
func (m Manifest) Pieces() (pieces []Piece) {
	for _, layer := range m.Layers {
		pieces = append(pieces, layer.Pieces...)
	}
	return pieces
}
