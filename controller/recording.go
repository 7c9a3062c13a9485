package controller

import (
	"fmt"
	"io"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/instances"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

// Record writes a broadcast that needs no station: a whole cycle with the agents,
// and the spec's image under a standing wakeup for every suitable box. It uses no
// connection of the config and not the spec's size, and returns the stream's length.
func Record(w io.Writer, config Config, spec Spec, blobs []box.Blob) (time.Duration, error) {
	given := onair.InMemory(blobs...)
	return RecordPieces(w, config, spec, blobs, func(digest box.Digest) ([]byte, error) { return load(given, digest) })
}

// RecordPieces is [Record] for an image whose pieces are not among the blobs. It loads them as their turns come.
func RecordPieces(w io.Writer, config Config, spec Spec, blobs []box.Blob, pieces box.PieceLoader) (time.Duration, error) {
	if err := instances.Validate(spec); err != nil {
		return 0, err
	}
	if err := config.complete(); err != nil {
		return 0, err
	}
	images := onair.InMemory(blobs...)
	manifests, err := readManifests(spec.Image, func(digest box.Digest) ([]byte, error) { return load(images, digest) })
	if err != nil {
		return 0, err
	}
	failures := make(chan error, 1)
	addPieces(images, manifests, pieces, failures)
	a, err := standingAir(config, instances.Record{Spec: spec, Cache: cacheNeed(spec.Image, manifests)}, images)
	if err != nil {
		return 0, err
	}
	stream, err := a.Service()
	if err != nil {
		return 0, err
	}
	// The cycle is followed by time for the tables and the control file to repeat.
	const tail, step = time.Second, 64 * tsmux.PacketSize
	for end := tail; stream.Now() < end && err == nil; {
		_, err = io.CopyN(w, stream, step)
		if len(failures) > 0 {
			return stream.Now(), <-failures
		}
		if a.Sender().Cycles() == 0 {
			end = stream.Now() + tail
		}
	}
	return stream.Now(), err
}

func load(images onair.Images, digest box.Digest) ([]byte, error) {
	blob, ok := images[digest]
	if !ok {
		return nil, fmt.Errorf("%w: the image's blob %s was not given", ErrInvalid, digest)
	}
	return blob.Load()
}

// addPieces adds the manifests' pieces to the images. The first that fails to load says so on failures.
func addPieces(images onair.Images, manifests map[box.Digest]layered.Manifest, pieces box.PieceLoader, failures chan<- error) {
	for digest, manifest := range manifests {
		images[digest] = onair.Blob{Source: images[digest].Source, Kind: onair.Manifest}
		for _, piece := range manifest.Pieces() {
			loadPiece := func() ([]byte, error) {
				content, err := pieces(piece.Digest)
				if err == nil && int64(len(content)) != piece.Size {
					err = fmt.Errorf("%w: the piece %s has another size than its manifest says", ErrInvalid, piece.Digest)
				}
				if err != nil {
					select {
					case failures <- err:
					default:
					}
				}
				return content, err
			}
			images[piece.Digest] = onair.Blob{Source: carousel.Source{Size: int(piece.Size), Load: loadPiece, Streamed: true}, Kind: onair.Piece}
		}
	}
}

// standingAir airs an instance that wakes every suitable box.
func standingAir(config Config, record instances.Record, images onair.Images) (*onair.Air, error) {
	recording := config.air()
	recording.Offline = true
	a := onair.New(recording, nil)
	order := record.Order()
	order.Generation, order.Join, order.Keep, order.Scale = 1, wire.AnyRank, wire.Everyone, nil
	update, err := a.Prepare(&wire.Control{
		Serial: uint64(time.Now().UnixMilli()), Pace: wire.Pace{Interval: time.Second}, Orders: []wire.Order{order},
	}, images)
	if err != nil {
		return nil, err
	}
	if err := update.Air(); err != nil || len(record.Image.Pieces) == 0 {
		return a, err
	}
	return a, a.ShareBySize(record.Image)
}
