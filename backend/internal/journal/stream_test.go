package journal

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/broker"
)

func TestOpeningAStreamFencesItsLastWriter(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, err := broker.Start(t.TempDir())
	check(err)
	defer server.Close()
	conn, err := server.Connect()
	check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(err)
	ctx := t.Context()

	old, err := OpenStream(ctx, js, "log", 1, check)
	check(err)
	check(old.Append(ctx, "kept.a", []byte("before")))
	successor, err := OpenStream(ctx, js, "log", 1, check)
	check(err)
	fenced := func(when string) {
		for _, err := range []error{old.Append(ctx, "kept.b", nil), old.Purge(ctx, "kept.*")} {
			if !errors.Is(err, ErrSuperseded) {
				t.Errorf("%s: the old writer got %v", when, err)
			}
		}
	}
	fenced("before the successor has written")
	check(successor.Append(ctx, "passing.a", nil))
	check(successor.Purge(ctx, "passing.*"))
	fenced("after the successor has purged all that it wrote")

	if subjects, err := successor.Subjects(ctx, "*.*"); err != nil || len(subjects) != 1 || subjects[0] != "kept.a" {
		t.Errorf("the stream holds %v, %v", subjects, err)
	}
}
