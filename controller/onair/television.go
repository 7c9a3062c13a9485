package onair

import (
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/wire"
)

// HbbTV sets read only text from a carousel, and their Web Crypto has no Ed25519. So they get copies:
//
//	tv/control   base64(control r:256 s:256), signed again with ECDSA P-256 and SHA-256
//	tv/DIGEST    base64(gzip(blob)), for each WASI program and its data
const textControlPath = "tv/control"

func textPath(blob box.Digest) string { return "tv/" + blob.String() }

// P256 is the control file for boxes without Ed25519.
type P256 struct {
	Control []byte // with both signatures
	Trust   []byte // the public key, as an uncompressed point
}

// p256KeyOf derives the second key, so that a standby has it too.
func p256KeyOf(key ed25519.PrivateKey) (*ecdsa.PrivateKey, error) {
	const scalarSize, tries = 32, 8 // one scalar in 2³² is out of range
	scalars, err := hkdf.Key(sha256.New, key.Seed(), nil, "oddci control p256", tries*scalarSize)
	for scalar := range slices.Chunk(scalars, scalarSize) {
		var derived *ecdsa.PrivateKey
		if derived, err = ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar); err == nil {
			return derived, nil
		}
	}
	return nil, err
}

func (a *Air) signP256(control []byte) (P256, error) {
	key, err := a.p256Key()
	if err != nil {
		return P256{}, err
	}
	digest := sha256.Sum256(control)
	r, s, err := ecdsa.Sign(rand.Reader, key, digest[:])
	if err != nil {
		return P256{}, err
	}
	trust, err := key.PublicKey.Bytes()
	return P256{slices.Concat(control, r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))), trust}, err
}

// textFiles returns the copies for sets, and notes those of the images in u.
func (u *Update) textFiles(orders []wire.Order) ([]carousel.File, error) {
	files := []carousel.File{{Path: textControlPath, Data: base64.StdEncoding.AppendEncode(nil, u.p256.Control), Interval: controlInterval}}
	u.texts = map[box.Digest][]byte{}
	for _, order := range orders {
		for _, digest := range u.images.forSets(order.Image) {
			if u.texts[digest] != nil {
				continue
			}
			text := u.air.texts[digest]
			if text == nil {
				blob, err := u.images[digest].Load()
				if err != nil {
					return nil, fmt.Errorf("loading %q: %w", textPath(digest), err)
				}
				text = textOf(blob)
			}
			u.texts[digest] = text
			files = append(files, carousel.File{Path: textPath(digest), Data: text, Alone: true})
		}
	}
	return files, nil
}

// forSets returns the blobs that a set needs to run an image, or none if it cannot.
func (images Images) forSets(image box.Image) []box.Digest {
	// Base64 makes a blob larger by a third.
	const maxSize = carousel.MaxFileSize / 3 * 2
	needed := []box.Digest{image.Programs[box.WASI]}
	if !image.Data.IsZero() {
		needed = append(needed, image.Data)
	}
	for _, digest := range needed {
		if blob := images[digest]; blob.Size == 0 || blob.Size > maxSize || blob.Kind != Plain {
			return nil
		}
	}
	return needed
}

// textOf compresses first, because the carousel's zlib finds few repeats in base64.
func textOf(blob []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(blob) // a buffer takes everything
	_ = w.Close()
	return base64.StdEncoding.AppendEncode(nil, packed.Bytes())
}
