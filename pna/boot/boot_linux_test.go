package boot_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/boot"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

var (
	station  = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	platform = box.Linux(runtime.GOARCH)
	crashing = box.NewBlob([]byte("#!/bin/sh\necho 'crashing loaded'; exit 1\n"))
)

// script is an agent that tells each step of its life on stdout.
func script(name string) box.Blob {
	return box.NewBlob(fmt.Appendf(nil, `#!/bin/sh
trap 'echo "%[1]s paused"' USR1
trap 'echo "%[1]s started"' USR2
trap 'echo "%[1]s destroyed"; exit' TERM
echo "%[1]s loaded $*"
printf 1 >&3
exec 4<&0
cat <&4 >/dev/null &
while :; do wait && sleep 0.05; done
`, name))
}

// rig is a broadcast, and a box that boots from it.
type rig struct {
	t       *testing.T
	dir     string
	sender  *carousel.Sender
	stream  *tsmux.Mux
	serial  uint64
	manager *boot.Manager
	told    *bufio.Scanner // what the manager logs and the agent prints
	stop    func()
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	var err error
	r.sender, err = carousel.NewSender(carousel.Config{}, []carousel.File{{Path: "empty"}})
	r.check(err)
	r.stream, err = carousel.NewService(r.sender, carousel.ServiceConfig{})
	r.check(err)
	r.signal(tsmux.ControlAutostart)
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) signal(code tsmux.Control) {
	r.check(r.sender.SetApplications(carousel.Application{Name: wire.AgentName, Entry: wire.AgentDir, Control: code}))
}

// broadcast broadcasts content as the agent, and signs for the digest.
func (r *rig) broadcast(key ed25519.PrivateKey, digest box.Digest, content []byte) {
	r.serial++
	control := wire.Control{Serial: r.serial, Pace: wire.Pace{Interval: time.Second}, Agents: map[box.Platform]box.Digest{platform: digest}}
	_, err := r.sender.Update([]carousel.File{
		{Path: wire.ControlPath, Data: control.Sign(key), Interval: 100 * time.Millisecond},
		{Path: wire.AgentPath(platform), Data: content, Alone: true},
	})
	r.check(err)
}

func (r *rig) release(agent box.Blob) { r.broadcast(station, agent.Digest, agent.Bytes) }

func (r *rig) powerOn() {
	out, in, err := os.Pipe()
	r.check(err)
	r.told = bufio.NewScanner(out)
	r.manager = boot.New(boot.Config{Trust: keys.Public(station), Dir: r.dir, Args: []string{"--cores=2"}, Stdout: in, Log: zerolog.New(in)})
	ctx, cancel := context.WithCancel(r.t.Context())
	tuner, feed := io.Pipe()
	played, done := make(chan struct{}), make(chan error, 1)
	go func() {
		defer close(played)
		_ = tsio.Play(ctx, feed, r.stream) // it ends when the tuner is closed
	}()
	go func() { done <- r.manager.Run(ctx, tuner) }()
	r.stop = func() {
		r.stop = func() {}
		cancel()
		r.check(errors.Join(<-done, tuner.Close(), in.Close()))
		<-played
	}
	r.t.Cleanup(func() {
		r.stop()
		out.Close()
	})
}

// expect reads on until each text has come in turn, and returns all that was told meanwhile.
func (r *rig) expect(texts ...string) (told string) {
	r.t.Helper()
	for _, text := range texts {
		for line := ""; !strings.Contains(line, text); told += line + "\n" {
			if !r.told.Scan() {
				r.t.Fatalf("%q never came, after:\n%s", text, told)
			}
			line = r.told.Text()
		}
	}
	return told
}

func TestLifeCycle(t *testing.T) {
	r := newRig(t)
	r.release(script("one"))
	r.powerOn()
	r.expect("fetching", "the digest that the station signed", "one loaded --managed --tuner - --cores=2", "and paused", "one started")
	r.manager.Pause(true)
	r.expect("one paused")
	r.manager.Pause(false)
	r.expect("one started")

	r.signal(tsmux.ControlDestroy)
	r.expect("one destroyed", "the AIT says DESTROY")
	r.signal(tsmux.ControlAutostart)
	r.expect("one started")
	r.signal(tsmux.ControlKill)
	if told := r.expect("the AIT says KILL"); strings.Contains(told, "one destroyed") {
		t.Error("a killed agent had time to sign off")
	}
}

func TestAgentIsKeptUpgradedAndFallenBackOn(t *testing.T) {
	r := newRig(t)
	r.release(script("one"))
	r.powerOn()
	r.expect("one started")
	r.release(script("two"))
	r.expect("one destroyed", "two started")
	r.release(crashing)
	r.expect("two destroyed", "crashing loaded", "crashing loaded", "crashing loaded", "falls back", "two started")
	r.stop()
	r.expect("two destroyed")

	r.check(os.WriteFile(filepath.Join(r.dir, "boot", ".tmp-agent-0123"), []byte("cut short by a power cut"), 0o600))
	r.powerOn()
	if told := r.expect("two started"); strings.Contains(told, "fetching") || strings.Contains(told, "crashing loaded") {
		t.Errorf("after a reboot:\n%s", told)
	}
	if kept, _ := filepath.Glob(filepath.Join(r.dir, "*", "*agent-*")); len(kept) != 1 {
		t.Errorf("the box keeps %v", kept)
	}
}

func TestOnlyASignedAgentRuns(t *testing.T) {
	r := newRig(t)
	_, forger, err := ed25519.GenerateKey(nil)
	r.check(err)
	good, bad := script("good"), script("bad")
	r.broadcast(forger, bad.Digest, bad.Bytes)
	r.powerOn()
	told := r.expect("not signed by the trusted station")
	r.broadcast(station, good.Digest, bad.Bytes)
	told += r.expect("whose digest the station did not sign")
	r.release(good)
	told += r.expect("good started")
	r.stop()

	// Nor does one that was changed on disk.
	kept, _ := filepath.Glob(filepath.Join(r.dir, "*", "agent-*"))
	r.check(os.WriteFile(kept[0], bad.Bytes, 0o700))
	r.powerOn()
	if told += r.expect("damaged", "good started"); strings.Contains(told, "bad loaded") {
		t.Errorf("the bad agent ran:\n%s", told)
	}
}

func TestTheManagerRecoversItsFiles(t *testing.T) {
	r := newRig(t)
	r.release(script("one"))
	r.powerOn()
	r.expect("one started")
	r.check(os.RemoveAll(r.dir))
	r.release(script("two"))
	r.expect("two started")
	r.stop()

	list := filepath.Join(r.dir, "boot", "agents.json")
	r.check(os.Truncate(list, 20))
	r.powerOn()
	r.expect("kept from an earlier boot", "two started")
	r.stop()

	// With both copies lost, the agent's serial keeps a replay from bringing an old agent back.
	r.check(errors.Join(os.Truncate(list, 0), os.Truncate(list+".copy", 0)))
	state := fmt.Sprintf(`{"format":1,"state":{"station":%q,"serial":9}}`, base64.StdEncoding.EncodeToString(keys.Public(station)))
	r.check(os.WriteFile(filepath.Join(r.dir, "box.json"), []byte(state), 0o600))
	r.release(script("old"))
	r.powerOn()
	told := r.expect("is lost", "older than one already heard")
	r.serial = 9
	r.release(script("three"))
	if told += r.expect("three started"); strings.Contains(told, "old loaded") {
		t.Errorf("a replayed agent ran:\n%s", told)
	}
}
