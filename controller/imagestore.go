package controller

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/gcpace"
	"github.com/oddci/oddci/internal/msglog"
)

// stallTimeout ends a write that makes no progress, since it holds up the control file.
const stallTimeout = 30 * time.Second

// Blobs returns the store that has the images, for a backend in this process to share.
func (c *Controller) Blobs() *blobstore.Store { return c.images.store }

// imageStore holds the instances' blobs in the blob store, for the carousel, a restart or a standby.
type imageStore struct {
	store        *blobstore.Store
	format1      *format1Images
	log, rareLog zerolog.Logger

	sizes   map[box.Digest]int        // of the blobs that can go on air
	kinds   map[box.Digest]onair.Kind // of those among them that are not plain
	pending map[box.Digest]box.Blob   // in memory until the carousel has them
	stored  map[box.Digest]bool       // in the store, perhaps in part
	lost    bool                      // a blob was missing or damaged
}

func openImageStore(ctx context.Context, config Config) (*imageStore, error) {
	s := &imageStore{
		log: config.Log, rareLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
		sizes: map[box.Digest]int{}, kinds: map[box.Digest]onair.Kind{}, pending: map[box.Digest]box.Blob{}, stored: map[box.Digest]bool{},
	}
	var err error
	s.store, err = blobstore.Open(ctx, msglog.Config{JetStream: config.JetStream, Replicas: config.Replicas, Trouble: func(err error) {
		config.Log.Warn().Err(err).Msg("JetStream refused or did not answer; trying again")
	}})
	if err == nil {
		s.format1, err = openFormat1Images(ctx, config.JetStream)
	}
	return s, err
}

// has reports whether the blob can go on air.
func (s *imageStore) has(digest box.Digest) bool {
	_, ok := s.sizes[digest]
	return ok
}

func (s *imageStore) add(blob box.Blob) {
	s.sizes[blob.Digest], s.pending[blob.Digest] = len(blob.Bytes), blob
}

func (s *imageStore) put(ctx context.Context, blob box.Blob) error {
	err := s.write(ctx, blob.Digest, len(blob.Bytes), blob.Bytes)
	if err == nil {
		s.add(blob)
	}
	return err
}

func (s *imageStore) write(ctx context.Context, digest box.Digest, size int, content []byte) error {
	writing, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(stallTimeout, cancel)
	defer stalled.Stop()
	s.stored[digest] = true
	err := s.store.Put(writing, blobstore.Controller, digest, int64(size), progressReader{bytes.NewReader(content), stalled})
	if err != nil && writing.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("JetStream stored nothing for %v: check its disk: %w", stallTimeout, context.DeadlineExceeded)
	}
	return err
}

type progressReader struct {
	content io.Reader
	stalled *time.Timer
}

func (r progressReader) Read(p []byte) (int, error) {
	r.stalled.Reset(stallTimeout)
	return r.content.Read(p)
}

// sources returns those of the blobs that can go on air, for one update of the carousel.
func (s *imageStore) sources(ctx context.Context, digests []box.Digest) onair.Images {
	images := onair.Images{}
	for _, digest := range digests {
		if !s.has(digest) {
			continue
		}
		source := carousel.Source{Size: s.sizes[digest], Load: func() ([]byte, error) { return s.load(ctx, digest) }}
		if s.kinds[digest] == onair.Piece {
			source = s.pieceSource(digest)
		}
		images[digest] = onair.Blob{Source: source, Kind: s.kinds[digest]}
	}
	return images
}

func (s *imageStore) load(ctx context.Context, digest box.Digest) ([]byte, error) {
	if blob, ok := s.pending[digest]; ok {
		return blob.Bytes, nil
	}
	blob, err := s.store.Load(ctx, digest)
	return blob.Bytes, err
}

// loaders is sources for other goroutines, without the pieces.
func (s *imageStore) loaders(digests []box.Digest) map[box.Digest]func(context.Context) (box.Blob, error) {
	loaders := map[box.Digest]func(context.Context) (box.Blob, error){}
	for _, digest := range digests {
		if s.has(digest) && s.kinds[digest] != onair.Piece {
			loaders[digest] = func(ctx context.Context) (box.Blob, error) { return s.store.Load(ctx, digest) }
		}
	}
	return loaders
}

// keepOnly drops all blobs but those that have gone on air. What it fails to drop, the next call does.
func (s *imageStore) keepOnly(ctx context.Context, needed []box.Digest) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	for digest, blob := range s.pending {
		if s.stored[digest] { // otherwise it has yet to be migrated
			gcpace.Released(len(blob.Bytes))
			delete(s.pending, digest)
		}
	}
	var failure error
	for digest := range s.stored {
		if slices.Contains(needed, digest) {
			continue
		}
		gcpace.Released(s.sizes[digest])
		delete(s.sizes, digest)
		delete(s.kinds, digest)
		if err := s.store.Drop(ctx, blobstore.Controller, digest, func(box.Digest) bool { return true }); err != nil {
			failure = err
		} else {
			delete(s.stored, digest)
		}
	}
	if failure != nil {
		s.log.Warn().Err(failure).Msg("unused images stay stored for now")
	}
}
