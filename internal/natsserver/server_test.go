package natsserver

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/testenv"
)

func TestOnlyAFailedWriteIsUnhealthy(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	b := testenv.Must(Start(dir))
	defer b.Close()
	js := testenv.Must(jetstream.New(testenv.Must(b.Connect())))
	testenv.Must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "work", MaxBytes: 100_000})) // so that its files are small

	// A stream that is being made has its directory before the server knows it.
	streams := filepath.Join(dir, "jetstream", "$G", "streams")
	testenv.Check(t, os.Mkdir(filepath.Join(streams, "new"), 0o700))
	if b.server.Healthz(nil).Error == "" {
		t.Fatal("the server no longer complains of such a stream, so Health can be simpler")
	}
	if err := b.Health(); err != nil {
		t.Errorf("while a stream is made: %v", err)
	}

	testenv.Check(t, os.RemoveAll(filepath.Join(streams, "work", "msgs")))
	for range 10 {
		if _, err := js.Publish(ctx, "work", make([]byte, 30_000)); err != nil {
			break
		}
	}
	if err := b.Health(); err == nil || !strings.Contains(err.Error(), "write error") {
		t.Errorf("after a write that failed: %v", err)
	}
}
