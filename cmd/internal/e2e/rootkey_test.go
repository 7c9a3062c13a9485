//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
)

func TestABoxFollowsItsRootKeyThroughATheft(t *testing.T) {
	t.Parallel()
	air, offline, agent := newTransmitter(t), t.TempDir(), filepath.Join(programs, "pna")
	root, tokenFile := filepath.Join(offline, "root"), filepath.Join(offline, "lab.token")
	s := newStation(t, "--to", air.address(), "--bitrate", "40M").withAgent()
	same(t, "the exit status of --init", start(t, command(t, "oddci", "serve", "--init", "--dir", s.dir)).wait(), 0)
	s.oddci("key", "new", root)
	s.oddci("key", "certify", s.file("station.pub"), "--root", root+".key", "--agent", agent, "-o", s.file("station.cert"))
	s.start().oddci("account", "add", "lab", "--role", "host")
	testenv.Check(t, os.WriteFile(tokenFile, []byte(s.oddci("account", "enrolment", "lab")), 0o600))
	dir := t.TempDir()
	boot := func() *process {
		return start(t, command(t, "pna", "boot", "--tuner", air.tuner(), "--trust", root+".pub", "--token-file", tokenFile, "--dir", dir))
	}
	stb, plain := boot(), s.box("pna", air.tuner())
	s.awaitAudience(2)
	plain.stop()
	s.stop()

	// The thief has the key and the certificate, and airs an agent that the root has not signed.
	other := filepath.Join(offline, "other")
	testenv.Check(t, os.WriteFile(other, slices.Concat(testenv.Must(os.ReadFile(agent)), []byte{0}), 0o700))
	thief := newStation(t, "--to", air.address(), "--bitrate", "40M", "--agent", other)
	for _, name := range []string{"station.key", "station.cert"} {
		testenv.Check(t, os.Link(s.file(name), thief.file(name)))
	}
	thief.start().await("the root key has not signed the agent")
	stb.await("that the root key has signed")
	thief.stop()

	// The host's token outlives the key, so nobody visits the box.
	s.oddci("key", "new", s.file("next"))
	s.oddci("key", "certify", s.file("next.pub"), "--root", root+".key", "-o", s.file("station.cert"))
	s.start().await("next.key has replaced station.key")
	s.finish(s.submit(s.provision(1), 5))
	if stb.said("download: fetching") != 1 || stb.said("agent: loaded") != 1 {
		t.Error("the box should have run one agent throughout")
	}
	s.stop()

	stb.kill()
	thief.start()
	stb = boot()
	stb.await("revoked by a later one")
	if stb.said("from the trusted station") > 0 {
		t.Error("after a power cut the box went back to the stolen key")
	}
}
