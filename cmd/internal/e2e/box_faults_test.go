//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

// boxOnFullDisk starts a new box on a disk that the file ballast fills.
func (s *station) boxOnFullDisk(t *testing.T, tuner string) (stb *receiver, ballast string) {
	disk := t.TempDir()
	cmd := command(t, "pna", "--tuner", tuner, "--trust", s.file("station.pub"), "--token-file", s.file("enrol.token"), "--dir", filepath.Join(disk, "box"))
	smallDisk(t, disk, `cat /dev/zero >"$0/ballast" 2>&-`)(cmd)
	stb = &receiver{process: start(t, cmd)}
	return stb, fmt.Sprintf("/proc/%d/root%s/ballast", cmd.Process.Pid, disk)
}

func (s *station) awaitState(stb *receiver, state box.State) {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("the box is ", state), func() bool {
		status, err := s.api().Box(s.t.Context(), stb.id())
		return err == nil && status.State == state
	})
}

// copyThroughFile starts a job that needs the disk for each task, and may retry none.
func (s *station) copyThroughFile(instance uuid.UUID, tasks int64) *copyJob {
	s.upload(builtin.Blob().Bytes)
	job := &copyJob{}
	for i := range tasks {
		job.input = fmt.Appendln(job.input, i+1)
	}
	job.id = testenv.Must(s.api().Submit(s.t.Context(), backend.JobSpec{Instance: instance, Blocks: []backend.BlockSpec{{
		Name: "main", Image: builtin.Image(), Args: []string{"{}"}, Input: backend.Input{Range: &backend.Range{First: 1, Last: tasks}},
	}}}))
	return job
}

func TestABoxWithAFullDiskLeavesAndComesBack(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--to", air.address()).start()
	faulty, ballast := s.boxOnFullDisk(t, air.tuner())
	s.awaitState(faulty, box.Paused)
	saysWhy := func(job *copyJob) {
		t.Helper()
		eventually(t, "the job says why it waits", func() bool {
			waits := s.status(job).Blocks[0].Waits
			return strings.Contains(waits, faulty.id().String()) && strings.Contains(waits, "no space left")
		})
	}
	job := s.copyThroughFile(uuid.Nil, 1)
	saysWhy(job)
	testenv.Check(t, os.Remove(ballast))
	s.finish(job)

	// The disk fills again under a box that is busy.
	instance := s.provision(1)
	if err := os.WriteFile(ballast, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	job = s.copyThroughFile(instance, 5)
	saysWhy(job)
	s.box("pna", air.tuner())
	s.finish(job)
}

func TestABoxWithNoRoomForAnImageIsOutOnlyWhileThatIsOnAir(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--bitrate", "8M", "--to", air.address()).start()
	stb, ballast := s.boxOnFullDisk(t, air.tuner())
	stb.await("out of service")
	testenv.Check(t, os.Truncate(ballast, 30<<20))
	stb.await("back in service")

	s.upload(builtin.Blob().Bytes)
	image := builtin.Image()
	image.Data = s.upload(commonData(t, 1, 3<<20))
	instance := testenv.Must(s.api().CreateInstance(t.Context(), provider.InstanceRequest{Image: image, Size: 1})).ID
	eventually(t, "it is out of service again", func() bool { return stb.said("out of service") == 2 })
	if s.awaitState(stb, box.Paused); stb.said("busy:") > 0 {
		t.Error("it turned busy without the image")
	}
	testenv.Check(t, s.api().ReleaseInstance(t.Context(), instance))
	s.finish(s.copyThroughFile(uuid.Nil, 3))
}

func TestABoxOutlivesItsDirectory(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--to", air.address()).start()
	stb := s.box("pna", air.tuner())
	id := stb.id()
	s.finish(s.copyThroughFile(uuid.Nil, 1))
	eventually(t, "its directory is deleted", func() bool { return os.RemoveAll(stb.dir()) == nil })
	s.finish(s.copyThroughFile(uuid.Nil, 2))

	stb.stop()
	testenv.Check(t, os.Truncate(filepath.Join(stb.dir(), "box.json"), 10))
	if stb.process = stb.again(); stb.id() != id {
		t.Errorf("box %s is now %s", id, stb.id())
	}
	s.finish(s.copyThroughFile(uuid.Nil, 3))
}
