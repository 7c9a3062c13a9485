//go:build linux

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
)

func TestFailingOutputsStopNoOther(t *testing.T) {
	t.Parallel()
	unopened, left, tuner := filepath.Join(t.TempDir(), "unopened"), filepath.Join(t.TempDir(), "left"), "udp://"+freeAddress()
	testenv.Check(t, syscall.Mkfifo(unopened, 0o600))
	testenv.Check(t, syscall.Mkfifo(left, 0o600))
	s := newStation(t, "--bitrate", "20M", "--to", unopened, "--to", left, "--to", tuner, "--audience", "100").start()
	for range 2 { // the second reader finds the pipe served again
		reader := testenv.Must(os.Open(left))
		testenv.Must(reader.Read(make([]byte, 188)))
		reader.Close()
		s.await("an output has failed")
	}
	s.await("does not keep up")

	args := []string{"emulate", "fleet", "--tuner", tuner, "--trust", s.file("station.pub"), "--audience", "1000", "--token-file"}
	if wrong := start(t, command(t, "oddci", append(args, s.file("enrol.token"))...)); wrong.wait() != 2 || wrong.said("fleet.token") != 1 {
		t.Error("a fleet with the boxes' token should be told which to use")
	}
	fleet := start(t, command(t, "oddci", append(args, s.file("fleet.token"))...))
	s.awaitAudience(1100)
	s.finish(s.submit(s.provision(1050), 2000))
	if fleet.stop() != 0 || s.stop() != 0 {
		t.Error("SIGTERM should end both with status 0")
	}
}

func TestInsertingIntoAMultiplex(t *testing.T) {
	t.Parallel()
	site, host, output, tuner := t.TempDir(), filepath.Join(t.TempDir(), "host.ts"), filepath.Join(t.TempDir(), "out.ts"), "udp://"+freeAddress()
	testenv.Check(t, os.WriteFile(filepath.Join(site, "index.html"), []byte("the broadcaster's own page"), 0o600))
	oddci := func(args ...string) *process {
		p := start(t, command(t, "oddci", args...))
		p.wait()
		return p
	}
	oddci("carousel", "play", site, "--to", host, "--for", "1s", "--bitrate", "100k", "--mux-rate", "2M", "--profile", "hbbtv")

	for hint, args := range map[string][]string{
		"--ait merge":     {},
		"lower --bitrate": {"--ait", "merge", "--bitrate", "5M"},
		"is taken":        {"--ait", "merge", "--pid", "0x102"},
		"id 1: 2 is free": {"--ait", "merge", "--carousel-id", "1"},
	} {
		s := newStation(t, append(args, "--from", host)...).withAgent()
		if s.launch(); s.wait() != 2 || s.said(hint) == 0 {
			t.Errorf("%v should be refused with the hint %q", args, hint)
		}
	}

	s := newStation(t, "--from", host, "--ait", "merge", "--fec", "0.1", "--to", tuner, "--to", output).withAgent().start()
	s.box("pna", tuner)
	s.finish(s.submit(s.provision(1), 10))
	s.stop()
	report := oddci("ts", "inspect", "--json", output).out.String() + oddci("carousel", "ls", "--pid", "0x102", output).out.String() +
		oddci("carousel", "ls", "--pid", "0x1B58", output).out.String()
	for _, want := range []string{"OddCI agent", "index.html", "carousel 7000 on"} {
		if !strings.Contains(report, want) {
			t.Errorf("the output lacks %q:\n%s", want, report)
		}
	}
}

func TestTelevisionPassesUnlessAStandbyMaySendIt(t *testing.T) {
	t.Parallel()
	host := filepath.Join(t.TempDir(), "host.ts")
	if start(t, command(t, "oddci", "carousel", "build", t.TempDir(), "--no-ait", "-o", host, "--bitrate", "20k", "--mux-rate", "400k", "--cycles", "9")).wait() != 0 {
		t.Fatal("no multiplex to insert into")
	}
	c := newServers(t, "--from", host, "--bitrate", "100k")
	c.active.start()
	c.link.Lock()
	c.active.awaitHealth(http.StatusServiceUnavailable)
	time.Sleep(5 * time.Second) // the lease's term
	sent := c.own.packets.Load()
	eventually(t, "television passes without a lease", func() bool { return c.own.packets.Load() > sent+100 })
	c.link.Unlock()
	c.active.awaitHealth(http.StatusOK)

	c.standby.start()
	c.active.await("another station shares the lease")
	c.link.Lock()
	defer c.link.Unlock()
	c.active.await("off air until the lease is renewed")
}
