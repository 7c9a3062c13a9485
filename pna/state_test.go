package pna

import (
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/boot"
	"github.com/oddci/oddci/pna/internal/jsonfile"
)

// unset is the clock of a box that has none.
var unset = time.Unix(0, 0)

func newConfig(t testing.TB) Config {
	return Config{Dir: t.TempDir(), Trust: make(ed25519.PublicKey, ed25519.PublicKeySize)}
}

// bootOnce starts and stops a box that hears a serial.
func bootOnce(t testing.TB, config Config, now time.Time, serial uint64) *files {
	t.Helper()
	f, err := openFiles(config, now)
	testenv.Check(t, err)
	testenv.Check(t, f.store(wire.Position{Serial: serial}))
	testenv.Check(t, f.close())
	return f
}

// Whatever is on disk, a box either refuses to start or counts its boots, for its own station.
func FuzzState(f *testing.F) {
	config := newConfig(f)
	path := filepath.Join(config.Dir, boot.AgentState)
	bootOnce(f, config, unset, 9)
	f.Add(testenv.Must(os.ReadFile(path)))
	f.Add([]byte(`{"format":1,"state":{"boot":1,"station":"AQ==","serial":9}}`))
	f.Add([]byte(`{"format":2}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		testenv.Check(t, os.WriteFile(path, stored, 0o600))
		if _, err := bootState(config, unset); err != nil {
			return
		}
		first, next := bootOnce(t, config, unset, 0).state, bootOnce(t, config, unset, 0).state
		if next.Boot != first.Boot+1 || next.Serial != first.Serial || !config.Trust.Equal(next.Station) {
			t.Errorf("after %+v it boots with %+v", first, next)
		}
	})
}

func TestADamagedStateKeepsBothCounters(t *testing.T) {
	for _, text := range []string{"", `{"format":1,"sta`, "{}", "\x00\x00\x00"} {
		config := newConfig(t)
		before := bootOnce(t, config, unset, 9)
		testenv.Check(t, os.WriteFile(filepath.Join(config.Dir, boot.AgentState), []byte(text), 0o600))
		if after := bootOnce(t, config, unset, 0); after.state.Boot <= before.state.Boot || after.state.Serial != 9 || !after.key.Equal(before.key) {
			t.Errorf("with %q, %+v becomes %+v", text, before.state, after.state)
		}
	}
}

func TestWithoutAnyCopyTheClockAndTheManagerStandIn(t *testing.T) {
	config, now := newConfig(t), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	before := bootOnce(t, config, now, 9)
	for _, path := range testenv.Must(filepath.Glob(filepath.Join(config.Dir, boot.AgentState+"*"))) {
		testenv.Check(t, os.Truncate(path, 0))
	}
	testenv.Check(t, os.Mkdir(filepath.Join(config.Dir, boot.ManagerDir), 0o700))
	testenv.Check(t, jsonfile.Save(filepath.Join(config.Dir, boot.ManagerState), 1, state{Station: config.Trust, Position: wire.Position{Serial: 7}}))
	if after := bootOnce(t, config, now.Add(time.Second), 0).state; after.Boot <= before.state.Boot || after.Serial != 7 {
		t.Errorf("%+v becomes %+v", before.state, after)
	}
}

func TestANewerStateIsRefused(t *testing.T) {
	config := newConfig(t)
	bootOnce(t, config, unset, 9)
	testenv.Check(t, os.WriteFile(filepath.Join(config.Dir, boot.AgentState), []byte(`{"format":2}`), 0o600))
	if _, err := openFiles(config, unset); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestADamagedKeyIsSetAside(t *testing.T) {
	config := newConfig(t)
	old := bootOnce(t, config, unset, 9)
	testenv.Check(t, os.Truncate(filepath.Join(config.Dir, keyFile), 40))
	renewed, again := bootOnce(t, config, unset, 0), bootOnce(t, config, unset, 0)
	kept := testenv.Must(os.ReadFile(filepath.Join(config.Dir, damagedKeyFile)))
	if renewed.key.Equal(old.key) || !again.key.Equal(renewed.key) || again.state.Serial != 9 || len(kept) != 40 {
		t.Errorf("it goes on with %+v, and keeps %q", again.state, kept)
	}
}

func TestADeletedDirectoryIsWrittenAndClaimedAgain(t *testing.T) {
	config := newConfig(t)
	running := testenv.Must(openFiles(config, unset))
	testenv.Check(t, running.store(wire.Position{Serial: 9}))
	testenv.Check(t, os.RemoveAll(config.Dir))
	testenv.Check(t, running.store(wire.Position{}))
	if _, err := openFiles(config, unset); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("a second box in the directory: %v", err)
	}
	testenv.Check(t, running.close())
	if next := bootOnce(t, config, unset, 0); !next.key.Equal(running.key) || next.state.Boot != 2 || next.state.Serial != 9 {
		t.Errorf("the next boot has %+v", next.state)
	}
}

func TestAnIdleDayWritesLittle(t *testing.T) {
	config := newConfig(t)
	f, path := testenv.Must(openFiles(config, unset)), filepath.Join(config.Dir, boot.AgentState)
	defer f.close()
	var writes int
	var stored wire.Position
	hear := func(at time.Duration, heard wire.Position) {
		testenv.Check(t, f.store(f.due(unset.Add(at), heard)))
		if now := boot.StoredPosition(path, config.Trust); now != stored {
			stored, writes = now, writes+1
		}
	}
	const day = 24 * time.Hour
	for at := time.Duration(0); at < day; at += time.Minute {
		hear(at, wire.Position{Serial: 1 + uint64(at.Milliseconds())})
	}
	if writes != 24 {
		t.Errorf("a serial that changes every minute is stored %d times a day", writes)
	}
	hear(day, wire.Position{Serial: stored.Serial + 1})
	rotated := wire.Position{Epoch: 1, Serial: 1}
	if hear(day+upkeepEvery, rotated); stored != rotated {
		t.Errorf("after a new certificate it has stored %+v", stored)
	}
}
