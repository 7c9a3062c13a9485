package accounts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/broker"
)

const (
	bucketName = "oddci-accounts"
	format     = 1
)

// values writes a key only over what it last knew of it. A station that was cut off
// sends its buffered writes when it reconnects, which may be long after another took over.
type values struct {
	bucket jetstream.KeyValue

	mu        sync.Mutex
	revisions map[string]uint64
	doubted   map[string]bool // a write got no answer, and may yet have gone through
}

func (v *values) open(ctx context.Context, config Config, load func(jetstream.KeyValueEntry) error) (err error) {
	v.revisions, v.doubted = map[string]uint64{}, map[string]bool{}
	v.bucket, err = broker.OpenBucket(ctx, config.JetStream, jetstream.KeyValueConfig{Bucket: bucketName, Replicas: config.Replicas},
		func(entry jetstream.KeyValueEntry) error {
			v.revisions[entry.Key()] = entry.Revision()
			return load(entry)
		})
	return err
}

// put stores a value, or with nil deletes it.
func (v *values) put(ctx context.Context, key string, value []byte) (err error) {
	ctx = context.WithoutCancel(ctx) // a caller that gives up must not leave memory behind the store
	v.mu.Lock()
	defer v.mu.Unlock()
	revision, err := v.revision(ctx, key)
	switch {
	case err != nil:
	case value == nil && revision != 0:
		revision, err = 0, v.bucket.Delete(ctx, key, jetstream.LastRevision(revision))
	case value != nil && revision != 0:
		revision, err = v.bucket.Update(ctx, key, value, revision)
	case value != nil:
		revision, err = v.bucket.Create(ctx, key, value)
	}
	if err == nil {
		delete(v.doubted, key)
		if v.revisions[key] = revision; revision == 0 {
			delete(v.revisions, key)
		}
	} else if !errors.Is(err, jetstream.ErrKeyRevisionMismatch) && !errors.Is(err, jetstream.ErrKeyExists) {
		v.doubted[key] = true
	}
	return err
}

func (v *values) revision(ctx context.Context, key string) (uint64, error) {
	if !v.doubted[key] {
		return v.revisions[key], nil
	}
	entry, err := v.bucket.Get(ctx, key)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return entry.Revision(), nil
}

// stored is what every key holds.
type stored[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func encode[T any](value T) []byte {
	encoded, _ := json.Marshal(stored[T]{format, value}) // the values are plain data
	return encoded
}

func decode[T any](entry jetstream.KeyValueEntry) (T, error) {
	var s stored[T]
	err := json.Unmarshal(entry.Value(), &s)
	if s.Format > format {
		err = fmt.Errorf("it has format %d and this version reads up to %d: upgrade oddci", s.Format, format)
	}
	return s.Value, err
}
