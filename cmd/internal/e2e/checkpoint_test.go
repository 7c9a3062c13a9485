//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/testenv"
)

func (s *station) submitSteps(args ...string) (job uuid.UUID, status func() backend.JobStatus) {
	image := filepath.Join(s.t.TempDir(), "steps.wasm")
	module := testenv.Must(images.Load(s.t.Context(), images.Source{Programs: []string{"./testdata/steps"}})).Blobs[0]
	testenv.Check(s.t, os.WriteFile(image, module.Bytes, 0o600))
	job = uuid.MustParse(strings.TrimSpace(s.oddci(append([]string{"job", "submit", "--image", image, "--range", "1..1"}, args...)...)))
	return job, func() backend.JobStatus { return testenv.Must(s.api().Status(s.t.Context(), job)) }
}

// The first box is in a cell, and the second at the centre.
func TestACheckpointOutlivesAFailureItsBoxItsCellAndTheStation(t *testing.T) {
	t.Parallel()
	tuner := "udp://" + freeAddress()
	s := newStation(t, "--bitrate", "20M", "--to", tuner).start()
	c := s.newCell(highShards).start()
	c.awaitHealth(centre.Up)
	first := s.boxIn(highShards, nil, tuner, s.token("enrol"))
	job, status := s.submitSteps("--retries", "1")
	follower := s.user("job", "results", job.String(), "--follow")
	eventually(t, "the second run has saved", func() bool { return status().StoredBytes > 300_000 })
	s.stop()
	first.kill()
	c.kill()
	s.start()
	c.start()
	s.boxIn(lowShards, nil, tuner, s.token("enrol"))
	if follower.wait() != 0 || follower.out.String() != "3 runs, 450009 bytes\n" {
		t.Errorf("the output is %q", follower.out.String())
	}
	if stored := status().StoredBytes; stored > 1000 {
		t.Errorf("the job still keeps %d bytes", stored)
	}
}

func TestAPausedBoxFreezesItsTask(t *testing.T) {
	t.Parallel()
	tuner := "udp://" + freeAddress()
	s := newStation(t, "--bitrate", "20M", "--to", tuner).start()
	r := s.box("pna", tuner)
	job, status := s.submitSteps("--retries", "0", "--", "10s")
	freeze := func(lost int64) {
		eventually(t, "the task runs", func() bool { return status().Running == 1 })
		r.signal(syscall.SIGUSR1)
		eventually(t, "the station has the lease back", func() bool { return status().Lost >= lost })
	}
	freeze(1)
	if r.said("frozen:") == 0 { // the lease had yet to reach the box
		r.signal(syscall.SIGUSR2)
		freeze(status().Lost + 1)
	}
	r.await("frozen:")
	left := r.said("paused:")
	r.signal(syscall.SIGUSR2)
	if output := s.oddci("job", "results", job.String(), "--follow"); output != "waited\n" || r.said("paused:") != left {
		t.Errorf("the output is %q, or the box has left its instance", output)
	}
}
