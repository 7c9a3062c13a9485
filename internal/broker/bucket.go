package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A watcher waits for ever if the entries that it has counted expire before it gets them.
const maxEntryWait = 30 * time.Second

// OpenBucket opens or makes a key-value bucket, and shows load what it holds.
func OpenBucket(ctx context.Context, js jetstream.JetStream, config jetstream.KeyValueConfig, load func(jetstream.KeyValueEntry) error) (jetstream.KeyValue, error) {
	bucket, err := js.CreateOrUpdateKeyValue(ctx, config)
	if err != nil {
		return nil, err
	}
	watcher, err := bucket.WatchAll(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = watcher.Stop() }()
	for {
		var entry jetstream.KeyValueEntry
		open := false
		select {
		case entry, open = <-watcher.Updates():
		case <-time.After(maxEntryWait):
		}
		switch {
		case !open:
			return nil, fmt.Errorf("JetStream did not deliver all of %s: %w", config.Bucket, context.DeadlineExceeded)
		case entry == nil: // all that is stored has come
			return bucket, nil
		case entry.Operation() == jetstream.KeyValuePut:
			if err := load(entry); err != nil {
				return nil, fmt.Errorf("%s in %s: %w", entry.Key(), config.Bucket, err)
			}
		}
	}
}
