package main

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/tsmux"
)

// build returns the agent as a station would broadcast it.
func build(t *testing.T, arch string) (path string, agent box.Blob) {
	agents, err := images.LoadAgents(t.Context(), []string{filepath.Join(testenv.Root(), "cmd", "pna") + "@" + arch})
	testenv.Check(t, err)
	path, agent = filepath.Join(t.TempDir(), "pna"), agents[box.Linux(arch)]
	testenv.Check(t, os.WriteFile(path, agent.Bytes, 0o700))
	return path, agent
}

// record writes a standing wakeup for the built-in image, signed with the key in dir.
func record(t *testing.T, dir, name, require string) {
	key, err := keys.LoadOrCreate(filepath.Join(dir, "station.key"))
	testenv.Check(t, err)
	testenv.Check(t, keys.WritePublic(filepath.Join(dir, "station.pub"), key.Public().(ed25519.PublicKey)))
	spec := controller.Spec{ID: uuid.New(), Image: builtin.Image()}
	testenv.Check(t, spec.Require.UnmarshalText([]byte(require)))
	var stream bytes.Buffer
	_, err = controller.Record(&stream, controller.Config{Key: key}, spec, []box.Blob{builtin.Blob()})
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile(filepath.Join(dir, name), stream.Bytes(), 0o600))
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "input"), []byte("echo\n"), 0o600))
}

func command(t *testing.T, dir string, program []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program[0], append(append(program[1:], "--trust", "station.pub", "--dir", "box"), args...)...)
	cmd.Dir = dir
	return cmd
}

// airedSize returns the bytes of the module in which a station broadcasts the agent.
func airedSize(t *testing.T, platform box.Platform, agent box.Blob) int64 {
	_, key, err := ed25519.GenerateKey(nil)
	testenv.Check(t, err)
	var stream bytes.Buffer
	config := controller.Config{Key: key, Bitrate: 40e6, Agents: map[box.Platform]box.Blob{platform: agent}}
	_, err = controller.Record(&stream, config, controller.Spec{ID: uuid.New(), Image: builtin.Image()}, []box.Blob{builtin.Blob()})
	testenv.Check(t, err)
	var received []byte
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{OnFile: func(path string, content []byte) {
		if path == wire.AgentPath(platform) {
			received = content
		}
	}})
	for packet := range slices.Chunk(stream.Bytes(), tsmux.PacketSize) {
		receiver.Feed((*tsmux.Packet)(packet))
	}
	if !bytes.Equal(received, agent.Bytes) {
		t.Fatal("the agent did not come through the carousel whole")
	}
	listing := receiver.Listing()
	entry := slices.IndexFunc(listing.Entries, func(e carousel.Entry) bool { return e.Path == wire.AgentPath(platform) })
	return listing.Modules[listing.Entries[entry].Module].Size
}

func TestEveryArchitectureIsSmallAndComputes(t *testing.T) {
	const maxAired = 5_000_000
	for arch, qemu := range map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64", "arm": "qemu-arm", "mipsle": "qemu-mipsel"} {
		t.Run(arch, func(t *testing.T) {
			t.Parallel()
			var program []string
			if arch != runtime.GOARCH {
				program = []string{testenv.Program(t, qemu)}
			}
			path, agent := build(t, arch)
			if _, err := images.CheckProgram(agent.Bytes); err != nil {
				t.Error(err)
			}
			size := airedSize(t, box.Linux(arch), agent)
			if t.Logf("%d bytes, and %d on air", len(agent.Bytes), size); size > maxAired {
				t.Errorf("that is over %d: see what the box has come to link, with go list -deps and go tool nm -size", maxAired)
			}
			dir := t.TempDir()
			record(t, dir, "air.ts", "arch="+arch)
			var log strings.Builder
			cmd := command(t, dir, append(program, path), "--tuner", "air.ts", "--input", "input")
			cmd.Stderr = &log
			if result, err := cmd.Output(); err != nil || string(result) != "echo\n" {
				t.Errorf("the result is %q, %v:\n%s", result, err, &log)
			}
		})
	}
}

func TestOwnerAndStationRules(t *testing.T) {
	path, _ := build(t, runtime.GOARCH)
	dir := t.TempDir()
	record(t, dir, "older.ts", "")
	record(t, dir, "gpu.ts", "gpu>=1")
	refuses := func(tuner, reason string) {
		told, err := command(t, dir, []string{path}, "--tuner", tuner, "--input", "input").CombinedOutput()
		if err == nil || !strings.Contains(string(told), reason) || strings.Contains(string(told), "wakeup:") {
			t.Errorf("%s: want a refusal with %q, got %v:\n%s", tuner, reason, err, told)
		}
	}
	refuses("gpu.ts", "does not meet its requirements")
	refuses("older.ts", "older than one already heard") // after a reboot

	cmd := command(t, dir, []string{path}, "--tuner", "gpu.ts", "--loop", "--attribute", "gpu=2")
	stderr, err := cmd.StderrPipe()
	testenv.Check(t, err)
	testenv.Check(t, cmd.Start())
	told := bufio.NewScanner(stderr)
	for _, step := range []struct {
		after  string
		signal os.Signal
	}{{"busy:", syscall.SIGUSR1}, {"paused:", syscall.SIGUSR2}, {"busy:", syscall.SIGTERM}} {
		for !strings.Contains(told.Text(), step.after) {
			if !told.Scan() {
				t.Fatalf("the box never said %q", step.after)
			}
		}
		testenv.Check(t, cmd.Process.Signal(step.signal))
	}
	testenv.Check(t, cmd.Wait())
}
