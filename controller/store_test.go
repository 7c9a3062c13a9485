package controller_test

import (
	"bytes"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
)

func (s *site) js() jetstream.JetStream { return testenv.Must(jetstream.New(s.conn)) }

func (s *site) blobStream() jetstream.Stream {
	return testenv.Must(s.js().Stream(s.t.Context(), "oddci-blobs"))
}

func (s *site) createWithData(c *controller.Controller, size int, data box.Blob) uuid.UUID {
	spec := controller.Spec{ID: uuid.New(), Image: builtin.Image(), Size: size}
	spec.Image.Data = data.Digest
	testenv.Check(s.t, c.Create(s.t.Context(), spec, []box.Blob{builtin.Blob(), data}))
	return spec.ID
}

func TestOnlyTheImagesOnAirStayStored(t *testing.T) {
	s := newSite(t)
	c := s.open(controller.Config{})
	kept := s.create(c, 0)
	for i := range 3 {
		testenv.Check(t, c.Release(t.Context(), s.createWithData(c, 0, box.NewBlob([]byte{byte(i)}))))
	}
	for range 2 {
		if n := s.blobStream().CachedInfo().State.Msgs; n != 3 {
			t.Errorf("%d messages are stored for one small blob, want its part, its size and the claim", n)
		}
		testenv.Must(s.js().Publish(t.Context(), "oddci-blobs."+box.Digest{1}.String()+".data", []byte("interrupted")))
		c = s.open(controller.Config{})
		testenv.Must(c.Instance(kept))
	}
}

func TestAnInstanceWithALostImageFailsAlone(t *testing.T) {
	s, ctx, data := newSite(t), t.Context(), box.NewBlob([]byte("data"))
	c := s.open(controller.Config{})
	whole, damaged := s.create(c, 3), s.createWithData(c, 5, data)
	testenv.Check(t, s.blobStream().Purge(ctx, jetstream.WithPurgeSubject("oddci-blobs."+data.Digest.String()+".data")))
	for range 2 {
		c = s.open(controller.Config{})
		if in := testenv.Must(c.Instance(damaged)); in.Size != 5 || !strings.Contains(in.Error, data.Digest.String()) || !strings.Contains(in.Error, "upload") {
			t.Errorf("the damaged instance is %+v", in)
		}
	}
	if err := c.Resize(ctx, damaged, 6); !errors.Is(err, controller.ErrInvalid) {
		t.Errorf("resizing it gives %v", err)
	}
	audience := s.audience(20)
	s.broadcast(c, audience)
	await(full(c, whole))
	if in := testenv.Must(c.Instance(damaged)); in.Loading > 0 {
		t.Errorf("%d boxes wait for the lost image", in.Loading)
	}

	s.createWithData(c, 0, data)
	testenv.Check(t, c.Resize(ctx, damaged, 2))
	await(full(c, damaged))
	if in := testenv.Must(c.Instance(damaged)); in.Error != "" || in.Busy != 2 {
		t.Errorf("with its image back it is %+v", in)
	}
}

func TestDamagedStateIsReportedAndLaterStateRefused(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.create(s.open(controller.Config{}), 1)
	bucket := testenv.Must(s.js().KeyValue(ctx, "oddci-controller"))
	for _, damage := range []func(){
		func() { testenv.Must(bucket.PutString(ctx, "state", `{"format":2,"ser`)) },
		func() { testenv.Check(t, testenv.Must(s.js().Stream(ctx, "KV_oddci-controller")).Purge(ctx)) },
	} {
		damage()
		var log bytes.Buffer
		s.create(s.open(controller.Config{Log: zerolog.New(&log)}), 1)
		if !strings.Contains(log.String(), "provision them again") {
			t.Errorf("the log is %q", &log)
		}
	}
	testenv.Must(bucket.PutString(ctx, "state", `{"serial":"other","format":3}`))
	if _, err := s.tryOpen(controller.Config{}); err == nil || !strings.Contains(err.Error(), "upgrade oddci") {
		t.Errorf("a later format gives %v", err)
	}
}

// Any replica may answer a direct get. Here one that has no state yet listens for them.
func TestNoFollowerIsAskedForTheState(t *testing.T) {
	s := newSite(t)
	var asked atomic.Int64
	testenv.Must(s.conn.Subscribe("$JS.API.DIRECT.GET.KV_oddci-controller.>", func(*nats.Msg) { asked.Add(1) }))
	old := s.open(controller.Config{})
	id := s.create(old, 1)
	testenv.Must(s.open(controller.Config{}).Instance(id))
	if err := old.Release(t.Context(), id); !errors.Is(err, controller.ErrSuperseded) || asked.Load() > 0 {
		t.Errorf("%d direct gets, and the old controller's release gives %v", asked.Load(), err)
	}
}

func TestFormat1ImagesMoveToTheBlobStore(t *testing.T) {
	s, ctx, id, program := newSite(t), t.Context(), uuid.New(), builtin.Blob()
	objects := testenv.Must(s.js().CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: "oddci-images"}))
	testenv.Must(objects.PutBytes(ctx, program.Digest.String(), program.Bytes))
	testenv.Must(testenv.Must(s.js().CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "oddci-controller"})).PutString(ctx, "state",
		`{"format":1,"serial":7,"instances":[{"instance":"`+id.String()+`","image":{"programs":{"wasi":"`+program.Digest.String()+`"}},"requested":2,"generation":1}]}`))
	audience := s.audience(5)
	s.open(controller.Config{})
	if _, err := s.js().ObjectStore(ctx, "oddci-images"); !errors.Is(err, jetstream.ErrBucketNotFound) {
		t.Errorf("the object store stays: %v", err)
	}
	c := s.open(controller.Config{})
	if in := testenv.Must(c.Instance(id)); in.Error != "" {
		t.Fatal(in.Error)
	}
	s.broadcast(c, audience)
	await(full(c, id))
}
