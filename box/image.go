package box

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
)

// Digest is the SHA-256 of a blob. The zero value means no blob.
type Digest [sha256.Size]byte

// IsZero reports whether the digest names no blob.
func (d Digest) IsZero() bool { return d == Digest{} }

// String returns the digest in hex.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Digest) UnmarshalText(text []byte) error { return decodeHex(d[:], text, "digest") }

// Blob is read-only bytes with their digest.
type Blob struct {
	Digest Digest
	Bytes  []byte
}

// NewBlob digests content, which the caller must not change afterwards.
func NewBlob(content []byte) Blob { return Blob{sha256.Sum256(content), content} }

// Platform is what a program runs on: [WASI], or a [Linux] architecture.
type Platform string

// WASI is the platform that every box has.
const WASI Platform = "wasi"

// Linux returns the platform of static executables for arch, such as linux-arm64.
func Linux(arch string) Platform { return Platform("linux-" + arch) }

// Image is what an instance is woken for, by digest: one program, built for one
// platform or several, and its common data.
type Image struct {
	Programs map[Platform]Digest `json:"programs"`
	Data     Digest              `json:"data,omitzero"` // a tar archive; zero without common data

	// NeedsRoot keeps the native builds from boxes without [Attributes.OwnRoot]. It is set
	// for a packed program that starts others.
	NeedsRoot bool `json:"needs_root,omitempty"`

	// A packed program, or large common data, is a manifest that names further blobs.
	// Pieces lists those of all the image's manifests.
	Pieces []Digest `json:"pieces,omitempty"`
}

// PlatformFor returns the build that a box runs, a native one where it may.
func (i Image) PlatformFor(a *Attributes) (platform Platform, ok bool) {
	if a.Native && (a.OwnRoot || !i.NeedsRoot) {
		if _, ok := i.Programs[Linux(a.Arch)]; ok {
			return Linux(a.Arch), true
		}
	}
	_, ok = i.Programs[WASI]
	return WASI, ok
}

// Digests lists the blobs that make up the image.
func (i Image) Digests() []Digest { return append(i.Parts(), i.Pieces...) }

// Parts lists the programs by platform and then the data, without their pieces.
func (i Image) Parts() []Digest {
	var parts []Digest
	for _, platform := range slices.Sorted(maps.Keys(i.Programs)) {
		parts = append(parts, i.Programs[platform])
	}
	if !i.Data.IsZero() {
		parts = append(parts, i.Data)
	}
	return parts
}

// Program is the part of an image that one box runs, with its bytes.
type Program struct {
	Platform Platform
	Code     Blob
	Data     Blob // zero without common data

	Pieces PieceLoader // set if Code or Data is a manifest
}

// PieceLoader returns the bytes of a piece, which have that digest.
type PieceLoader func(Digest) ([]byte, error)
