package jobcmd

import (
	"context"
	"io"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/provider"
)

// localImages is programs and common data on this machine.
type localImages struct {
	blobs  []box.Blob
	pieces layered.Store
}

func imagesOf(bundle images.Bundle) localImages { return localImages{bundle.Blobs, bundle.Pieces} }

// store uploads what the station lacks, one piece at a time.
func (l localImages) store(ctx context.Context, station backend.Blobs) error {
	for _, piece := range l.pieces {
		if _, _, err := station.Put(ctx, io.NewSectionReader(piece, 0, piece.Size())); err != nil {
			return err
		}
	}
	return provider.PutBlobs(ctx, station, l.blobs)
}

// storeImages also lists each image's pieces anew, since an image may
// have taken its program or its data from one that the station has.
func (local *localJob) storeImages(ctx context.Context, station backend.Blobs) error {
	if err := local.images.store(ctx, station); err != nil {
		return err
	}
	for i := range local.spec.Blocks {
		image := &local.spec.Blocks[i].Image
		if len(image.Pieces) == 0 {
			continue
		}
		starts, err := fetchStarts(ctx, station, image.Parts())
		if err != nil {
			return err
		}
		if *image, err = images.Complete(*image, starts); err != nil {
			return err
		}
	}
	return nil
}

// fetchStarts returns enough of each blob to hold any manifest.
func fetchStarts(ctx context.Context, station backend.Blobs, digests []box.Digest) (map[box.Digest][]byte, error) {
	starts := map[box.Digest][]byte{}
	for _, digest := range digests {
		content, err := station.Get(ctx, digest)
		if err != nil {
			return nil, err
		}
		starts[digest], err = io.ReadAll(io.LimitReader(content, layered.MaxPiece))
		content.Close()
		if err != nil {
			return nil, err
		}
	}
	return starts, nil
}
