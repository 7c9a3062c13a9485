package journal

import (
	"testing"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
)

func TestAStoredCountNeverExceedsTheJournal(t *testing.T) {
	server := testenv.Must(natsserver.Start(t.TempDir()))
	defer server.Close()
	conn := testenv.Must(server.Connect())
	defer conn.Close()
	ctx, config, job := t.Context(), msglog.Config{JetStream: testenv.Must(jetstream.New(conn))}, uuid.New()
	j := testenv.Must(Open(ctx, config))
	restart := func(want uint64) {
		t.Helper()
		if j = testenv.Must(Open(ctx, config)); j.Expected()[job].Messages != want {
			t.Errorf("the count is %+v, want %d", j.Expected()[job], want)
		}
	}
	old, current := Results("old", job.String(), "c"), Results("new", job.String(), "c")
	for _, subject := range []string{NotesOf(job), old, current} {
		testenv.Check(t, msglog.Write(ctx, j, subject, make([]byte, msglog.PartBytes+1)))
	}
	testenv.Check(t, j.StoreCounts(ctx))
	restart(6)
	testenv.Check(t, j.Purge(ctx, old))
	testenv.Check(t, j.StoreCounts(ctx))
	restart(4)
	testenv.Check(t, j.Purge(ctx, current))
	restart(0) // a crash right after a purge
}
