//go:build linux

package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/provider"
)

// agentPID returns the process that a manager has started last.
func (r *receiver) agentPID() int {
	r.await("agent: loaded")
	loaded := regexp.MustCompile(`agent: loaded.*pid=(\d+)`).FindAllStringSubmatch(r.log.String(), -1)
	return testenv.Must(strconv.Atoi(loaded[len(loaded)-1][1]))
}

func (r *receiver) dir() string { return r.cmd.Args[len(r.cmd.Args)-1] }

// commonData returns an archive that is large on a box's disk, and small on air.
func commonData(t testing.TB, fill byte, size int) []byte {
	dir := t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(dir, "data"), bytes.Repeat([]byte{fill}, size), 0o600))
	return testenv.Must(images.LoadData(dir)).Bytes
}

func diskUse(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil { // files come and go
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

func TestTheManagerRestartsAKilledAgent(t *testing.T) {
	t.Parallel()
	tuner := "udp://" + freeAddress()
	s := newStation(t, "--bitrate", "16M", "--to", tuner).withAgent().start()
	stb := s.box("pna", tuner, "boot")
	job := s.submit(s.provision(1), 100)
	s.progress(job, 1)

	killed := stb.agentPID()
	testenv.Check(t, syscall.Kill(killed, syscall.SIGKILL))
	eventually(t, "the agent is started again", func() bool { return stb.agentPID() != killed })
	s.finish(job)
	s.finish(s.submit(job.instance, 10))
	if audience := testenv.Must(s.api().Overview(t.Context())).Audience; audience != 1 || stb.said("download: fetching") != 1 {
		t.Errorf("it should come back from disk as the same box, and the audience is %d", audience)
	}

	// Nor does an agent outlive its manager: another can take the directory.
	stb.kill()
	eventually(t, "the agent has signed off", func() bool { return testenv.Must(s.api().Instance(t.Context(), job.instance)).Busy == 0 })
	stb.process = stb.again()
	stb.await("kept from an earlier boot")
	s.finish(s.submit(job.instance, 10))
}

func TestABoxBoundsItsDisk(t *testing.T) {
	t.Parallel()
	const each, cache = 2 << 20, 5 << 20
	tuner := "udp://" + freeAddress()
	s := newStation(t, "--bitrate", "4M", "--to", tuner).start()
	stb := s.box("pna", tuner, "--cache", strconv.Itoa(cache))
	s.upload(builtin.Blob().Bytes)
	for round := range byte(4) {
		image := builtin.Image()
		image.Data = s.upload(commonData(t, round, each))
		instance := testenv.Must(s.api().CreateInstance(t.Context(), provider.InstanceRequest{Image: image, Size: 1})).ID
		s.awaitBusy(instance, 1)
		if used := diskUse(stb.dir()); used < each || used > cache {
			t.Fatalf("after %d images the box holds %d bytes", round+1, used)
		}
		testenv.Check(t, s.api().ReleaseInstance(t.Context(), instance))
	}
	if stb.stop(); diskUse(stb.dir()) > 64<<10 {
		t.Errorf("a box that is off holds %d bytes", diskUse(stb.dir()))
	}
}
