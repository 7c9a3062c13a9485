//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/provider"
)

func TestAJobOutlivesABoxAndTheStation(t *testing.T) {
	t.Parallel()
	image := filepath.Join(t.TempDir(), "mersenne.wasm")
	check(t, goBuild(image, "./examples/mersenne", "GOOS=wasip1", "GOARCH=wasm"))
	live, recording, output := filepath.Join(t.TempDir(), "live.ts"), filepath.Join(t.TempDir(), "recording.ts"), filepath.Join(t.TempDir(), "out")
	tuners := []string{"udp://" + freeAddress(), "udp://" + freeAddress(), "rtp://" + freeAddress()}
	s := newStation(t, "--bitrate", "16M", "--to", tuners[0], "--to", tuners[1], "--to", tuners[2], "--to", live).start()
	var boxes []*receiver
	for _, tuner := range tuners {
		boxes = append(boxes, s.box("pna", tuner))
	}

	// One box more than will ever come keeps the wakeup on air, and so in the recording.
	program := box.Image{Programs: map[box.Platform]box.Digest{box.WASI: s.upload(must(os.ReadFile(image)))}}
	instance := must(s.api().CreateInstance(t.Context(), provider.InstanceRequest{Image: program, Size: 5})).ID
	s.awaitBusy(instance, 3)
	from, air := must(os.Stat(live)).Size()/188*188, must(s.api().Overview(t.Context())).Broadcast
	eventually(t, "a whole cycle is recorded", func() bool {
		return float64(must(os.Stat(live)).Size()-from) > 1.3*air.CycleSeconds*float64(air.Bitrate)/8
	})
	check(t, os.WriteFile(recording, must(os.ReadFile(live))[from:], 0o600))
	stb := s.box("oddci", recording, "emulate", "stb", "--loop")
	s.awaitBusy(instance, 4)

	var submitted struct{ Job uuid.UUID }
	check(t, json.Unmarshal([]byte(s.oddci("job", "submit", "--json", "--instance", instance.String(), "--range", "2..1279")), &submitted))
	job := &copyJob{id: submitted.Job}
	eventually(t, "the job is under way", func() bool { return s.status(job).Done >= 10 })
	boxes[0].kill()
	if s.status(job).State != backend.Running {
		t.Fatal("the job was done before the station could be killed")
	}
	s.kill()
	s.start().status(job)
	s.oddci("job", "wait", job.id.String())
	s.oddci("job", "results", job.id.String(), "-o", output)

	const exponents = "2 3 5 7 13 17 19 31 61 89 107 127 521 607 1279 "
	if got := strings.ReplaceAll(string(must(os.ReadFile(output))), "\n", " "); got != exponents {
		t.Errorf("the output is %q, want %q", got, exponents)
	}
	tasks := map[box.ID]int{}
	for task, err := range s.api().Log(t.Context(), job.id) {
		check(t, err)
		tasks[task.Box]++
	}
	if tasks[stb.id()] == 0 || stb.said("agent: loaded") != 1 {
		t.Errorf("the set-top box %s did not boot once and compute: tasks by box are %v", stb.id(), tasks)
	}
	for _, survivor := range append(boxes[1:], stb) {
		survivor.stayed()
	}
}
