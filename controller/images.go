package controller

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"maps"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
)

// An object store is a stream, with one subject for each object's chunks and one for its description.
const (
	imageBucket  = "oddci-images"
	imageStream  = "OBJ_" + imageBucket
	chunkSubject = "$O." + imageBucket + ".C."
	infoSubject  = "$O." + imageBucket + ".M."
)

// imageStore keeps the blobs that are on air, for a restart or a standby.
type imageStore struct {
	js      jetstream.JetStream
	objects jetstream.ObjectStore
	chunks  map[box.Digest]string // the subject of each blob that was put or read
}

func openImageStore(ctx context.Context, js jetstream.JetStream, replicas int) (*imageStore, error) {
	objects, err := js.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: imageBucket, Replicas: replicas})
	return &imageStore{js, objects, map[box.Digest]string{}}, err
}

func (s *imageStore) put(ctx context.Context, blob box.Blob) error {
	info, err := s.objects.PutBytes(ctx, blob.Digest.String(), blob.Bytes)
	if err == nil {
		s.chunks[blob.Digest] = chunkSubject + info.NUID
	}
	return err
}

func (s *imageStore) get(ctx context.Context, digest box.Digest) (box.Blob, error) {
	object, err := s.objects.Get(ctx, digest.String())
	if err != nil {
		return box.Blob{}, err
	}
	defer object.Close()
	info, err := object.Info()
	if err != nil {
		return box.Blob{}, err
	}
	s.chunks[digest] = chunkSubject + info.NUID
	content, err := io.ReadAll(object)
	return box.Blob{Digest: digest, Bytes: content}, err
}

// prune leaves nothing but the kept blobs. It purges subjects, because the object store's
// own Delete leaves a marker for good, and never finds the chunks of an interrupted put.
// It takes only what was stored before confirm passed, and so nothing of a successor's.
func (s *imageStore) prune(ctx context.Context, kept map[box.Digest]box.Blob, confirm func(context.Context) error) error {
	stream, err := s.js.Stream(ctx, imageStream)
	if err != nil {
		return err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(">"))
	if err != nil {
		return err
	}
	if err := confirm(ctx); err != nil {
		return err
	}
	maps.DeleteFunc(s.chunks, func(digest box.Digest, _ string) bool { return kept[digest].Digest != digest })
	unused := info.State.Subjects
	for digest, chunks := range s.chunks {
		delete(unused, chunks)
		delete(unused, infoSubject+base64.URLEncoding.EncodeToString([]byte(digest.String())))
	}
	for subject := range unused {
		err = errors.Join(err, stream.Purge(ctx, jetstream.WithPurgeSubject(subject), jetstream.WithPurgeSequence(info.State.LastSeq+1)))
	}
	return err
}
