package controller_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/images/layered"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

// layeredImage is the built-in program with data in layers.
type layeredImage struct {
	box.Image
	blobs, pieces []box.Blob
}

// newLayeredImage has a layer of one random file for each size. Equal sizes give equal layers.
func newLayeredImage(sizes ...int64) layeredImage {
	image := layeredImage{Image: builtin.Image()}
	var manifest layered.Manifest
	for i, size := range sizes {
		manifest.Layers = append(manifest.Layers, testenv.Must(layered.Method{}.WriteLayer(func(archive *tar.Writer) error {
			_ = archive.WriteHeader(&tar.Header{Name: string(rune('a' + i)), Size: size, Mode: 0o644}) // the copy fails if this has
			_, err := io.CopyN(archive, rand.NewChaCha8([32]byte{byte(size)}), size)
			return err
		}, func(piece box.Blob) error {
			image.pieces, image.Pieces = append(image.pieces, piece), append(image.Pieces, piece.Digest)
			return nil
		})))
	}
	image.Data, image.blobs = manifest.Blob().Digest, []box.Blob{builtin.Blob(), manifest.Blob()}
	return image
}

func (i layeredImage) spec(size int) controller.Spec {
	return controller.Spec{ID: uuid.New(), Image: i.Image, Size: size}
}

func TestPiecesGoOnAirFromTheStoreAndOutliveARestart(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	config := controller.Config{Bitrate: 40_000_000, Audience: 8}
	c, image := s.open(config), newLayeredImage(layered.MaxPiece+1000, 300)
	spec := image.spec(0)
	if err := c.Create(ctx, spec, image.blobs); !errors.Is(err, controller.ErrInvalid) {
		t.Fatalf("without its pieces: %v", err)
	}
	testenv.Check(t, c.Blobs().Claim(ctx, blobstore.Backend))
	for _, piece := range image.pieces {
		testenv.Check(t, c.Blobs().Put(ctx, blobstore.Backend, piece.Digest, int64(len(piece.Bytes)), bytes.NewReader(piece.Bytes)))
	}
	testenv.Check(t, c.Create(ctx, spec, image.blobs))
	for _, digest := range image.Pieces {
		testenv.Check(t, c.Blobs().Drop(ctx, blobstore.Backend, digest, func(box.Digest) bool { return true }))
	}

	c = s.open(config)
	if got := s.readControl(c).Orders[0].Require.String(); got != "image-cache>=9" {
		t.Errorf("4 MiB and a little, packed and unpacked, requires %q", got)
	}
	s.broadcast(c, s.audience(8))
	testenv.Check(t, c.Resize(ctx, spec.ID, 8))
	await(full(c, spec.ID))

	testenv.Check(t, c.Release(ctx, spec.ID))
	if left := testenv.Must(c.Blobs().List(ctx, blobstore.Controller)); len(left) > 0 {
		t.Errorf("%d blobs stay stored", len(left))
	}
}

func TestInstancesShareTheirPiecesOnAir(t *testing.T) {
	c := newSite(t).open(controller.Config{})
	first, second := newLayeredImage(50_000, 301), newLayeredImage(50_000, 302)
	for _, image := range []layeredImage{first, second} {
		testenv.Check(t, c.Create(t.Context(), image.spec(1), slices.Concat(image.blobs, image.pieces)))
	}
	var paths []string
	for _, file := range c.Broadcast().Files {
		paths = append(paths, file.Path)
	}
	if len(paths) != 7 || !slices.Contains(paths, wire.ImagePath(first.Pieces[0])) {
		t.Errorf("want the control file, a program, two manifests and three pieces, got %q", paths)
	}
}

func TestARecordingFailsWithItsPiece(t *testing.T) {
	image := newLayeredImage(1000)
	_, err := controller.Record(io.Discard, controller.Config{Key: key}, image.spec(0), image.blobs)
	if !errors.Is(err, controller.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}
