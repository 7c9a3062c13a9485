//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func TestAJobOutlivesABoxAndTheStation(t *testing.T) {
	t.Parallel()
	live, recording := filepath.Join(t.TempDir(), "live.ts"), filepath.Join(t.TempDir(), "recording.ts")
	tuners := []string{"udp://" + freeAddress(), "udp://" + freeAddress(), "rtp://" + freeAddress()}
	s := newStation(t, "--bitrate", "20M", "--to", tuners[0], "--to", tuners[1], "--to", tuners[2], "--to", live).withAgent().start()
	var boxes []*receiver
	for _, tuner := range tuners {
		boxes = append(boxes, s.box("pna", tuner))
	}

	// Asking for more boxes than will ever come keeps the wakeup on air, and so in the recording.
	instance := s.provision(3)
	s.oddci("instance", "resize", instance.String(), "--size", "5")
	from := testenv.Must(os.Stat(live)).Size() / tsmux.PacketSize * tsmux.PacketSize
	eventually(t, "a whole cycle is recorded", func() bool {
		air := testenv.Must(s.api().Overview(t.Context())).Broadcast
		return float64(testenv.Must(os.Stat(live)).Size()-from) > 1.3*air.CycleSeconds*float64(air.Bitrate)/8
	})
	testenv.Check(t, os.WriteFile(recording, testenv.Must(os.ReadFile(live))[from:], 0o600))
	stb := s.box("oddci", recording, "emulate", "stb", "--loop")
	s.awaitBusy(instance, 4)

	job := s.submit(instance, 2000)
	eventually(t, "all four boxes have computed", func() bool { return s.status(job).BoxesUsed == 4 })
	s.progress(job, 10)
	boxes[0].kill()
	s.progress(job, 10)
	s.kill()
	s.start().finish(job)

	if booted := stb.said("agent: loaded"); booted != 1 {
		t.Errorf("the set-top box loaded the agent %d times", booted)
	}
	for _, survivor := range append(boxes[1:], stb) {
		survivor.stayed()
	}
}
