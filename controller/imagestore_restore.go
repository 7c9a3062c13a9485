package controller

import (
	"context"
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/gcpace"
)

// check finds the blobs of a stored instance's image. It tries them all, and returns
// the error for one that is lost.
func (s *imageStore) check(ctx context.Context, image box.Image) (lost error) {
	for _, digest := range image.Digests() {
		if s.has(digest) {
			continue
		}
		size, err := s.store.Check(ctx, digest, blobstore.Controller, blobstore.Backend)
		if err == nil {
			s.sizes[digest] = int(size)
			if slices.Contains(image.Pieces, digest) {
				s.kinds[digest] = onair.Piece
			}
			continue
		}
		if !blobstore.IsLost(err) {
			return err
		}
		blob, found := s.format1.get(ctx, digest)
		if found {
			s.add(blob)
		} else {
			s.lost, lost = true, err
		}
	}
	if lost != nil {
		return lost
	}
	_, err := s.readManifests(ctx, image)
	return err
}

// reload loads the blobs of an image that were lost, and have been stored again.
func (s *imageStore) reload(ctx context.Context, image box.Image) error {
	for _, digest := range image.Pieces {
		if err := s.holdPiece(ctx, digest); err != nil {
			return err
		}
	}
	for _, digest := range image.Parts() {
		if s.has(digest) {
			continue
		}
		blob, err := s.store.Load(ctx, digest)
		if err == nil {
			err = s.put(ctx, blob)
		}
		if err != nil {
			return err
		}
	}
	_, err := s.readManifests(ctx, image)
	return err
}

// takeOver ends the last controller's writes, and completes or removes what it left.
func (s *imageStore) takeOver(ctx context.Context, needed []box.Digest) error {
	if err := s.store.Claim(ctx, blobstore.Controller); err != nil {
		return err
	}
	for digest, size := range s.sizes {
		gcpace.Released(size) // the carousel may have compressed it
		// Only a blob that is not stored yet is read from its content.
		if err := s.write(ctx, digest, size, s.pending[digest].Bytes); err != nil {
			return err
		}
	}
	left, err := s.store.List(ctx, blobstore.Controller)
	if err != nil {
		return err
	}
	for _, digest := range left {
		s.stored[digest] = true
	}
	s.keepOnly(ctx, needed)
	if s.format1 == nil || s.lost { // a later start may find the lost blob there
		return nil
	}
	err = s.format1.delete(ctx)
	s.format1 = nil
	return err
}
