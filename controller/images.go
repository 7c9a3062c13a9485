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
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/gcpace"
	"github.com/oddci/oddci/internal/msglog"
)

// stallTimeout ends a write that makes no progress, since it holds up the control file.
const stallTimeout = 30 * time.Second

// Blobs returns the store that has the images, for a backend in this process to share.
func (c *Controller) Blobs() *blobstore.Store { return c.images.store }

// imageStore has the instances' blobs in memory, and holds them in the blob store for a
// restart or a standby.
type imageStore struct {
	store   *blobstore.Store
	format1 *format1Images
	log     zerolog.Logger

	loaded map[box.Digest]box.Blob
	held   map[box.Digest]bool // in the store, perhaps in part
	lost   bool                // a blob could not be loaded
}

func openImageStore(ctx context.Context, config Config) (*imageStore, error) {
	s := &imageStore{log: config.Log, loaded: map[box.Digest]box.Blob{}, held: map[box.Digest]bool{}}
	var err error
	s.store, err = blobstore.Open(ctx, msglog.Config{JetStream: config.JetStream, Replicas: config.Replicas, Trouble: func(err error) {
		config.Log.Warn().Err(err).Msg("JetStream refused or did not answer; trying again")
	}})
	if err == nil {
		s.format1, err = openFormat1Images(ctx, config.JetStream)
	}
	return s, err
}

// load reads the blobs of an image that are not in memory. It tries them all, and
// returns the error for one that is lost.
func (s *imageStore) load(ctx context.Context, image box.Image) (lost error) {
	for _, digest := range image.Digests() {
		if _, ok := s.loaded[digest]; ok {
			continue
		}
		blob, err := s.store.Load(ctx, digest)
		if blobstore.IsLost(err) && s.format1 != nil {
			if blob, ok := s.format1.get(ctx, digest); ok {
				s.loaded[digest] = blob
				continue
			}
		}
		switch {
		case err == nil:
			s.loaded[digest] = blob
		case blobstore.IsLost(err):
			s.lost, lost = true, err
		default:
			return err
		}
	}
	return lost
}

// takeOver ends the last controller's writes, and completes or removes what it left.
func (s *imageStore) takeOver(ctx context.Context, needed []box.Digest) error {
	if err := s.store.Claim(ctx, blobstore.Controller); err != nil {
		return err
	}
	left, err := s.store.List(ctx, blobstore.Controller)
	if err != nil {
		return err
	}
	for _, digest := range left {
		s.held[digest] = true
	}
	if err := s.hold(ctx, needed); err != nil {
		return err
	}
	s.keepOnly(ctx, needed)
	if s.format1 == nil || s.lost { // it may yet give what it could not just now
		return nil
	}
	err, s.format1 = s.format1.delete(ctx), nil
	return err
}

// hold stores those of the blobs that are in memory.
func (s *imageStore) hold(ctx context.Context, digests []box.Digest) error {
	for _, blob := range s.loadedOf(digests) {
		if err := s.put(ctx, blob); err != nil {
			return err
		}
	}
	return nil
}

func (s *imageStore) put(ctx context.Context, blob box.Blob) error {
	writing, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(stallTimeout, cancel)
	defer stalled.Stop()
	s.held[blob.Digest] = true
	err := s.store.Put(writing, blobstore.Controller, blob.Digest, int64(len(blob.Bytes)), progressReader{bytes.NewReader(blob.Bytes), stalled})
	if err == nil {
		s.loaded[blob.Digest] = blob
	} else if writing.Err() != nil && ctx.Err() == nil {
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

func (s *imageStore) loadedOf(digests []box.Digest) map[box.Digest]box.Blob {
	blobs := map[box.Digest]box.Blob{}
	for _, digest := range digests {
		if blob, ok := s.loaded[digest]; ok {
			blobs[digest] = blob
		}
	}
	return blobs
}

// keepOnly drops all other blobs. Those that it fails to drop, the next call does.
func (s *imageStore) keepOnly(ctx context.Context, needed []box.Digest) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	var failure error
	for digest := range s.held {
		if slices.Contains(needed, digest) {
			continue
		}
		gcpace.Released(len(s.loaded[digest].Bytes))
		delete(s.loaded, digest)
		if err := s.store.Drop(ctx, blobstore.Controller, digest, func(box.Digest) bool { return true }); err != nil {
			failure = err
		} else {
			delete(s.held, digest)
		}
	}
	if failure != nil {
		s.log.Warn().Err(failure).Msg("unused images stay stored for now")
	}
}
