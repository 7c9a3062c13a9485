package kv

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
)

func TestOnlyTheLeaseHolderWritesToABucket(t *testing.T) {
	server, ctx := testenv.Must(natsserver.Start(t.TempDir())), t.Context()
	defer server.Close()
	js, config := testenv.Must(jetstream.New(testenv.Must(server.Connect()))), jetstream.KeyValueConfig{Bucket: "bans"}
	holder, errDeposed, loaded := "first", errors.New("deposed"), map[string]string{}
	open := func(station string) (*Bucket, error) {
		clear(loaded)
		return OpenBucket(ctx, js, config, func(context.Context) error {
			if station != holder {
				return errDeposed
			}
			return nil
		}, func(entry jetstream.KeyValueEntry) error {
			loaded[entry.Key()] = string(entry.Value())
			return nil
		})
	}
	first := testenv.Must(open("first"))
	revision := testenv.Must(first.Update(ctx, "old", []byte("first"), 0))

	holder = "second"
	second := testenv.Must(open("second"))
	_, updating := first.Update(ctx, "old", nil, revision)
	_, opening := open("first")
	for what, err := range map[string]error{"put": first.Put(ctx, "new", nil), "update": updating, "delete": first.Delete(ctx, "old"), "open": opening} {
		if !errors.Is(err, errDeposed) {
			t.Errorf("a deposed station's %s: %v", what, err)
		}
	}

	// The late claim has moved the stream's end, as a write whose answer was lost does.
	testenv.Check(t, errors.Join(second.Put(ctx, "kept", []byte("second")), second.Put(ctx, "gone", nil), second.Delete(ctx, "gone")))
	if _, err := second.Update(ctx, "kept", nil, revision); err == nil {
		t.Error("an update over another revision was stored")
	}
	if testenv.Must(open("second")); !maps.Equal(loaded, map[string]string{"old": "first", "kept": "second"}) {
		t.Errorf("the bucket holds %v", loaded)
	}
}
