//go:build linux

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

// smallDisk returns what gives a command a tmpfs at dir, in a mount namespace that ends
// with it. The shell runs prepare on that disk first.
func smallDisk(t *testing.T, dir, prepare string) func(*exec.Cmd) {
	confine := func(cmd *exec.Cmd) {
		script := `mount -t tmpfs -o size=32m tmpfs "$0" && { ` + prepare + `; exec "$@"; }`
		cmd.Args, cmd.Path = append([]string{"sh", "-c", script, dir}, cmd.Args...), testenv.Program(t, "sh")
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	trial := command(t, "oddci", "--help")
	if confine(trial); trial.Run() != nil {
		testenv.Missing(t, "user and mount namespaces")
	}
	return confine
}

func onSmallDisk(t *testing.T, s *station) {
	s.wrap = smallDisk(t, s.dir, ":")
	s.start()
	s.dir = fmt.Sprintf("/proc/%d/root%s", s.cmd.Process.Pid, s.dir)
}

// fill takes all that is free, as another program would.
func (s *station) fill(name string) {
	s.t.Helper()
	if err := os.WriteFile(s.file(name), make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		s.t.Fatalf("filling the disk: %v", err)
	}
}

func (s *station) awaitPause(job uuid.UUID) {
	s.t.Helper()
	eventually(s.t, "the job says that it waits for room", func() bool {
		return strings.Contains(testenv.Must(s.api().Status(s.t.Context(), job)).Blocks[0].Waits, "disk is full")
	})
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	air, ctx := newTransmitter(t), t.Context()
	s := newStation(t, "--to", air.address())
	onSmallDisk(t, s)
	only := s.box("pna", air.tuner())
	instance := s.provision(1)
	earlier, unwanted := s.submit(instance, 10), s.submit(instance, 10)
	s.finish(earlier)
	s.finish(unwanted)

	s.fill("first")
	s.oddci("job", "delete", unwanted.id.String())
	if _, err := s.api().Submit(ctx, testenv.Must(s.api().Spec(ctx, earlier.id))); !errors.Is(err, provider.ErrNoSpace) {
		t.Errorf("a new job: %v", err)
	}
	testenv.Check(t, os.Remove(s.file("first")))

	job := s.submit(instance, 1500)
	s.progress(job, 100)
	s.fill("first")
	s.awaitPause(job.id)

	// With the reserve taken too, JetStream fails at its next write.
	size := 1
	eventually(t, "the station says that it can store nothing", func() bool {
		s.fill(uuid.NewString() + ".more")
		brief, stop := context.WithTimeout(ctx, time.Second)
		defer stop()
		size = 3 - size
		err := s.impatientAPI().ResizeInstance(brief, instance, size)
		return errors.Is(err, provider.ErrNoSpace)
	})
	s.awaitHealth(http.StatusServiceUnavailable)
	if status := s.status(job); status.State != backend.Running {
		t.Errorf("the job is %s", status.State)
	}
	sent := air.packets.Load()
	eventually(t, "the stream goes on", func() bool { return air.packets.Load() > sent+500 })

	for _, name := range append(testenv.Must(filepath.Glob(s.file("*.more"))), s.file("first")) {
		testenv.Check(t, os.Remove(name))
	}
	s.awaitHealth(http.StatusOK)
	s.finish(job)
	s.finish(earlier)
	only.stayed()
}

func TestUsersCannotFillTheDisk(t *testing.T) {
	t.Parallel()
	s, ctx := newStation(t, "--audience", "2"), t.Context()
	onSmallDisk(t, s)
	content := func(fill byte, size int) []byte { return bytes.Repeat([]byte{fill}, size) }

	large := filepath.Join(t.TempDir(), "large")
	testenv.Check(t, os.WriteFile(large, content('\n', 18<<20), 0o600))
	submit := s.user("job", "submit", "--input", large, "--chunk", "1e6")
	if submit.wait() != 1 || submit.said("this one is 18 MiB") != 1 {
		t.Errorf("an upload that cannot fit: %s", submit.log.String())
	}

	request := testenv.Must(http.NewRequest(http.MethodPost, s.URL+"/api/v1/blobs", io.MultiReader(bytes.NewReader(content(0, 10<<20+100<<10)))))
	request.Header.Set("Authorization", "Bearer "+s.token("admin"))
	response := testenv.Must(s.http.Do(request))
	if response.Body.Close(); response.StatusCode != http.StatusInsufficientStorage {
		t.Errorf("an upload of unknown length: %s", response.Status)
	}

	var uploads sync.WaitGroup
	errs := make([]error, 6)
	for i := range errs {
		uploads.Go(func() { _, _, errs[i] = s.api().Put(ctx, bytes.NewReader(content(byte(i), 4<<20))) })
	}
	uploads.Wait()
	stored := 0
	for _, err := range errs {
		if err == nil {
			stored++
		} else if !errors.Is(err, provider.ErrNoSpace) {
			t.Errorf("one of several uploads: %v", err)
		}
	}
	if stored == 0 || stored == len(errs) {
		t.Errorf("%d of %d uploads were stored", stored, len(errs))
	}

	s.upload(builtin.Blob().Bytes)
	endless := backend.BlockSpec{Name: "count", Image: builtin.Image(), Input: backend.Input{Range: &backend.Range{First: 1, Last: 1e8}}, Chunk: 10_000}
	job := testenv.Must(s.api().Submit(ctx, backend.JobSpec{Size: 2, Blocks: []backend.BlockSpec{endless}}))
	s.awaitPause(job)
	s.oddci("job", "cancel", job.String())
	s.oddci("job", "delete", job.String())
	if s.health() != http.StatusOK || s.said("could not write") > 0 {
		t.Error("the station could not store its own state")
	}
}
