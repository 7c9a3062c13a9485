// Package kv opens JetStream key-value buckets that only the station on air may write.
package kv

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	maxEntryWait = 30 * time.Second

	// claimKey only ever holds a delete marker, which no reader takes for a value.
	claimKey = "claim"
)

// Fence fails once another station has taken over, which that does before it opens
// any bucket. Nil stands for a station that can have no successor.
type Fence func(context.Context) error

// Bucket is a key-value bucket that a deposed station cannot write to, not even with
// writes that were buffered while it was cut off. Each write expects the bucket's
// stream to end where the last one left it, and opening the bucket moves that end.
type Bucket struct {
	js     jetstream.JetStream
	values jetstream.KeyValue
	fence  Fence

	turn chan struct{} // held by the one writer; it guards last
	last uint64
}

// OpenBucket opens or makes a bucket, claims it, and shows load what it holds.
func OpenBucket(ctx context.Context, js jetstream.JetStream, config jetstream.KeyValueConfig, fence Fence, load func(jetstream.KeyValueEntry) error) (*Bucket, error) {
	values, err := js.CreateOrUpdateKeyValue(ctx, config)
	if err != nil {
		return nil, err
	}
	b := &Bucket{js: js, values: values, fence: fence, turn: make(chan struct{}, 1)}
	claim, err := js.PublishMsg(ctx, b.deletion(claimKey))
	if err != nil {
		return nil, err
	}
	if err := b.adopt(ctx, claim.Sequence); err != nil {
		return nil, err
	}
	return b, b.load(ctx, load)
}

// adopt takes an end that the stream has had. If the fence holds after that, no successor wrote it.
func (b *Bucket) adopt(ctx context.Context, end uint64) error {
	if b.fence != nil {
		if err := b.fence(ctx); err != nil {
			return err
		}
	}
	b.last = end
	return nil
}

// load reads up to the claim, so that a replica that lags hides nothing.
func (b *Bucket) load(ctx context.Context, load func(jetstream.KeyValueEntry) error) error {
	watcher, err := b.values.WatchAll(ctx)
	if err != nil {
		return err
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
			return fmt.Errorf("JetStream did not deliver all of %s: %w", b.values.Bucket(), context.DeadlineExceeded)
		case entry == nil:
		case entry.Revision() >= b.last:
			return nil
		case entry.Operation() == jetstream.KeyValuePut:
			if err := load(entry); err != nil {
				return fmt.Errorf("%s in %s: %w", entry.Key(), b.values.Bucket(), err)
			}
		}
	}
}

// Get returns a key's entry, or [jetstream.ErrKeyNotFound].
func (b *Bucket) Get(ctx context.Context, key string) (jetstream.KeyValueEntry, error) {
	return b.values.Get(ctx, key)
}

// Put stores a value.
func (b *Bucket) Put(ctx context.Context, key string, value []byte) error {
	_, err := b.write(ctx, b.message(key, value))
	return err
}

// Update stores a value only over that revision of its key, and returns the new one.
func (b *Bucket) Update(ctx context.Context, key string, value []byte, revision uint64) (uint64, error) {
	return b.write(ctx, b.message(key, value), jetstream.WithExpectLastSequencePerSubject(revision))
}

// Delete removes a key.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	_, err := b.write(ctx, b.deletion(key))
	return err
}

// message is in the format of JetStream's key-value store, whose client cannot expect a stream's end.
func (b *Bucket) message(key string, value []byte) *nats.Msg {
	return &nats.Msg{Subject: "$KV." + b.values.Bucket() + "." + key, Header: nats.Header{}, Data: value}
}

func (b *Bucket) deletion(key string) *nats.Msg {
	message := b.message(key, nil)
	message.Header.Set("KV-Operation", "DEL")
	return message
}

func (b *Bucket) write(ctx context.Context, message *nats.Msg, options ...jetstream.PublishOpt) (revision uint64, err error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	for {
		ack, err := b.js.PublishMsg(ctx, message, append(options, jetstream.WithExpectLastSequence(b.last))...)
		if err == nil {
			b.last = ack.Sequence
			return b.last, nil
		}
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		if !refused {
			return 0, err
		}
		// The end also moves when a write of our own goes through and its answer is lost.
		stream, err := b.js.Stream(ctx, "KV_"+b.values.Bucket())
		if err != nil {
			return 0, err
		}
		end := stream.CachedInfo().State.LastSeq
		if end == b.last {
			return 0, refusal
		}
		if err := b.adopt(ctx, end); err != nil {
			return 0, err
		}
	}
}
