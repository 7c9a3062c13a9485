package controller

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/gcpace"
)

const (
	format1Bucket = "oddci-images"
	// The object store waits for ever for chunks that are lost.
	format1Timeout = time.Minute
)

// format1Images is the object store in which state of format 1 has its images. It is
// deleted once the blob store has them all, so an interrupted migration starts again.
type format1Images struct {
	js      jetstream.JetStream
	objects jetstream.ObjectStore
}

// openFormat1Images returns nil if there is nothing to migrate.
func openFormat1Images(ctx context.Context, js jetstream.JetStream) (*format1Images, error) {
	objects, err := js.ObjectStore(ctx, format1Bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, nil
	}
	return &format1Images{js, objects}, err
}

func (f *format1Images) get(ctx context.Context, digest box.Digest) (blob box.Blob, found bool) {
	if f == nil {
		return blob, false
	}
	ctx, cancel := context.WithTimeout(ctx, format1Timeout)
	defer cancel()
	object, err := f.objects.Get(ctx, digest.String())
	if err != nil {
		return blob, false
	}
	defer object.Close()
	info, err := object.Info()
	if err != nil || info.Size > carousel.MaxFileSize {
		return blob, false
	}
	content := gcpace.Alloc(int(info.Size))
	_, err = io.ReadFull(object, content)
	blob = box.NewBlob(content)
	return blob, err == nil && blob.Digest == digest
}

func (f *format1Images) delete(ctx context.Context) error {
	return f.js.DeleteObjectStore(ctx, format1Bucket)
}
