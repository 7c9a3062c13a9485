package journal

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/broker"
	"github.com/oddci/oddci/internal/testenv"
)

func TestOpeningAStreamFencesItsLastWriter(t *testing.T) {
	server, err := broker.Start(t.TempDir())
	testenv.Check(t, err)
	defer server.Close()
	conn, err := server.Connect()
	testenv.Check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	testenv.Check(t, err)
	ctx := t.Context()
	failed := func(err error) { t.Error(err) }

	old, err := OpenStream(ctx, js, "log", 1, failed)
	testenv.Check(t, err)
	testenv.Check(t, old.Append(ctx, "kept.a", one(1)))
	successor, err := OpenStream(ctx, js, "log", 1, failed)
	testenv.Check(t, err)
	fenced := func(when string) {
		for _, err := range []error{old.Append(ctx, "kept.b", one()), old.Purge(ctx, "kept.*")} {
			if !errors.Is(err, ErrSuperseded) {
				t.Errorf("%s: the old writer got %v", when, err)
			}
		}
	}
	fenced("before the successor has written")
	testenv.Check(t, successor.Append(ctx, "passing.a", one()))
	testenv.Check(t, successor.Purge(ctx, "passing.*"))
	fenced("after the successor has purged all that it wrote")

	if subjects, err := successor.Subjects(ctx, "*.*"); err != nil || len(subjects) != 1 || subjects[0] != "kept.a" {
		t.Errorf("the stream holds %v, %v", subjects, err)
	}
}
