package controller

import (
	"context"
	"fmt"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/images/layered"
)

// Pieces go on air straight from the blob store, and are in memory only around their turn.

// holdPiece keeps a piece that is in the store already.
func (s *imageStore) holdPiece(ctx context.Context, digest box.Digest) error {
	size, err := s.store.Check(ctx, digest, blobstore.Controller, blobstore.Backend)
	if err != nil {
		return err
	}
	if size == 0 || size > layered.MaxPiece {
		return fmt.Errorf("%w: a piece of its image has %d bytes, want 1 to %d", ErrInvalid, size, layered.MaxPiece)
	}
	if err := s.write(ctx, digest, int(size), nil); err != nil {
		return err
	}
	s.sizes[digest], s.kinds[digest] = int(size), onair.Piece
	return nil
}

// pieceSource is called from the carousel's goroutines.
func (s *imageStore) pieceSource(digest box.Digest) carousel.Source {
	return carousel.Source{Size: s.sizes[digest], Streamed: true, Load: func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(context.Background(), stallTimeout)
		defer cancel()
		blob, err := s.store.Load(ctx, digest)
		if err != nil {
			s.rareLog.Error().Err(err).Msg("a piece of an image cannot go on air: if this recurs, upload the image again")
		}
		return blob.Bytes, err
	}}
}

// readManifests marks the manifests of an image that the store has, and returns them.
func (s *imageStore) readManifests(ctx context.Context, image box.Image) (map[box.Digest]layered.Manifest, error) {
	return readManifests(image, func(digest box.Digest) ([]byte, error) {
		if s.sizes[digest] > layered.MaxPiece {
			return nil, nil
		}
		content, err := s.load(ctx, digest)
		if layered.IsManifest(content) {
			s.kinds[digest] = onair.Manifest
		}
		return content, err
	})
}

func readManifests(image box.Image, load box.PieceLoader) (map[box.Digest]layered.Manifest, error) {
	if len(image.Pieces) == 0 {
		return nil, nil
	}
	manifests := map[box.Digest]layered.Manifest{}
	for _, digest := range image.Parts() {
		content, err := load(digest)
		if err != nil {
			return nil, err
		}
		if !layered.IsManifest(content) {
			continue
		}
		if manifests[digest], err = layered.Parse(content); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	return manifests, nil
}

// cacheNeed returns the [box.ImageCache] that holds the image's largest build with its data, packed and unpacked.
func cacheNeed(image box.Image, manifests map[box.Digest]layered.Manifest) (mebibytes int) {
	bytesOf := func(digest box.Digest) (size int64) {
		for _, layer := range manifests[digest].Layers {
			size += layer.Size
		}
		for _, piece := range manifests[digest].Pieces() {
			size += piece.Size
		}
		return size
	}
	var program int64
	for _, digest := range image.Programs {
		program = max(program, bytesOf(digest))
	}
	return int((program + bytesOf(image.Data) + 1<<20 - 1) >> 20)
}
