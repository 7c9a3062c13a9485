package accountstore

import (
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/stored"
)

const (
	bucketName = "oddci-accounts"
	format     = 1
)

// bucket is what the store needs of a [kv.Bucket].
type bucket interface {
	Get(ctx context.Context, key string) (jetstream.KeyValueEntry, error)
	Put(ctx context.Context, key string, value []byte) error
	Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error)
	Delete(ctx context.Context, key string) error
}

// put stores a value, or with nil deletes it.
func (s *Store) put(ctx context.Context, key string, value []byte) error {
	ctx = context.WithoutCancel(ctx) // a caller that gives up must not leave memory behind the store
	if value == nil {
		return s.bucket.Delete(ctx, key)
	}
	return s.bucket.Put(ctx, key, value)
}

// envelope is what every key holds.
type envelope[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(envelope[T]{format, value}) // the values are plain data
	return encoded
}

func decode[T any](entry jetstream.KeyValueEntry) (T, error) {
	s, err := stored.Decode[envelope[T]](entry.Value(), format)
	return s.Value, err
}
