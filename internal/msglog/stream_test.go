package msglog

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/oddci/oddci/internal/natsserver"
	"github.com/oddci/oddci/internal/testenv"
)

func serve(t *testing.T, dir string) (js jetstream.JetStream, stop func()) {
	server := testenv.Must(natsserver.Start(dir))
	conn := testenv.Must(server.Connect())
	stop = func() {
		conn.Close()
		server.Close()
	}
	t.Cleanup(stop)
	return testenv.Must(jetstream.New(conn)), stop
}

func claimed(t *testing.T, js jetstream.JetStream, role string, trouble func(error)) *Stream {
	s := testenv.Must(Open(t.Context(), "log", Config{JetStream: js, Trouble: trouble}))
	testenv.Check(t, s.Claim(t.Context(), role))
	return s
}

func TestAnUnreadableDiskIsNotTheEndOfTheLog(t *testing.T) {
	dir := t.TempDir()
	js, stop := serve(t, dir)
	log := claimed(t, js, "writer", func(err error) { t.Error(err) })
	const records = 30 // three of the server's files
	for range records {
		testenv.Check(t, Write(t.Context(), log, "a", make([]byte, PartBytes)))
	}
	stop() // and with it the server's cache

	js, _ = serve(t, dir)
	file := testenv.Must(filepath.Glob(filepath.Join(dir, "jetstream", "*", "streams", "log", "msgs", "2.blk")))[0]
	var troubles []error
	log = claimed(t, js, "writer", func(err error) {
		troubles = append(troubles, err)
		testenv.Check(t, errors.Join(os.Remove(file), os.Rename(file+".away", file)))
	})
	testenv.Check(t, errors.Join(os.Rename(file, file+".away"), os.Symlink(file, file)))
	if read := len(readAll(t, log, "a")); read != records || len(troubles) != 1 {
		t.Errorf("read %d of %d records, after %v", read, records, troubles)
	}
}

func TestAServerWithSmallMessagesIsRefused(t *testing.T) {
	small := testenv.Must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, MaxPayload: 512 << 10}))
	small.Start()
	defer small.Shutdown()
	conn := testenv.Must(nats.Connect("", nats.InProcessServer(small)))
	defer conn.Close()
	_, err := Open(t.Context(), "log", Config{JetStream: testenv.Must(jetstream.New(conn))})
	if err == nil || !strings.Contains(err.Error(), "max_payload is 524288 bytes") {
		t.Errorf("got %v", err)
	}
}

func TestClaimingAStreamFencesItsLastWriter(t *testing.T) {
	js, _ := serve(t, t.TempDir())
	ctx := t.Context()
	failed := func(err error) { t.Error(err) }

	old := claimed(t, js, "writer", failed)
	testenv.Check(t, claimed(t, js, "other", failed).Append(ctx, "kept.a", one(1))) // another role fences nobody
	testenv.Check(t, old.Append(ctx, "kept.a", one(1)))
	successor := claimed(t, js, "writer", failed)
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

// leaderless answers as a replica does that is behind and has no leader, until it has been asked.
type leaderless struct {
	jetstream.Stream
	asked bool
}

func (l *leaderless) Info(ctx context.Context, options ...jetstream.StreamInfoOpt) (*jetstream.StreamInfo, error) {
	if l.asked {
		return l.Stream.Info(ctx, options...)
	}
	l.asked = true
	return &jetstream.StreamInfo{Config: jetstream.StreamConfig{Replicas: 3}, Cluster: &jetstream.ClusterInfo{}}, nil
}

func TestAReplicaWithoutALeaderIsNotBelieved(t *testing.T) {
	s := openStream(t)
	testenv.Check(t, Write(t.Context(), s, "a", nil))
	s.stream = &leaderless{Stream: s.stream}
	if subjects := testenv.Must(s.Subjects(t.Context(), "a")); len(subjects) != 1 {
		t.Errorf("the subjects are %v", subjects)
	}
}
