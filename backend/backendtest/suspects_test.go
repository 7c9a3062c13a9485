package backendtest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

// failing is an image whose sandbox fails at once where fails says so. It notes the boxes that have run it.
func failing(sim *backendtest.Simulation, used map[box.ID]bool, fails func(backendtest.Call) bool) box.Image {
	return sim.Image(func(call backendtest.Call) box.Outcome {
		if used[call.Box.ID] = true; fails(call) {
			return box.Outcome{Fault: box.SandboxFailed, Stderr: []byte("no space\nleft")}
		}
		return backendtest.Copy(time.Minute)(call)
	})
}

func TestAFailedSandboxCostsNoRetry(t *testing.T) {
	for name, c := range map[string]struct {
		boxes, size, faulty int // the first boxes are the faulty ones
		tasks               int64
		provisioned         bool
	}{
		"one task":               {boxes: 3, faulty: 2, tasks: 1},
		"a job of one box":       {boxes: 3, size: 1, faulty: 1, tasks: 5},
		"a third of a large job": {boxes: 200, size: 60, faulty: 20, tasks: 600},
		"a provisioned instance": {boxes: 9, size: 9, faulty: 6, tasks: 30, provisioned: true},
	} {
		t.Run(name, func(t *testing.T) {
			sim, boxes := world(c.boxes)
			input, output := numbers(c.tasks)
			image := failing(sim, map[box.ID]bool{}, func(call backendtest.Call) bool { return call.Box.Index < c.faulty })
			spec := oneBlock(backend.BlockSpec{Input: input, Image: image})
			if spec.Size = c.size; c.provisioned {
				spec.Size, spec.Instance = 0, sim.Provision(image, c.size)
			}
			job := testenv.Must(sim.Submit(spec))
			if sim.Run(8 * time.Minute); c.boxes > 100 {
				for _, b := range boxes[:c.faulty] {
					if b.Instance() != uuid.Nil {
						t.Errorf("box %d has not left", b.Index)
					}
				}
			}
			if status := wantOutput(t, sim, job, output); status.Retried != 0 || status.Lost == 0 {
				t.Errorf("%+v", status.Progress)
			}
		})
	}
}

func TestWhatFailsEverySandboxFailsItsJobOnFewBoxes(t *testing.T) {
	for name, c := range map[string]struct {
		boxes, size, mostUsed int
		tasks, failed         int64
		input                 string // the end of those that fail
	}{
		"on the only box":     {boxes: 1, mostUsed: 1, tasks: 1, failed: 1},
		"in a large audience": {boxes: 500, mostUsed: 5, tasks: 1, failed: 1},
		"every task":          {boxes: 500, size: 10, mostUsed: 14, tasks: 200, failed: 200},
		"every tenth task":    {boxes: 500, size: 10, mostUsed: 30, tasks: 200, failed: 20, input: "0\n"},
	} {
		t.Run(name, func(t *testing.T) {
			sim, _ := world(c.boxes)
			input, _ := numbers(c.tasks)
			used := map[box.ID]bool{}
			image := failing(sim, used, func(call backendtest.Call) bool { return strings.HasSuffix(string(call.Input), c.input) })
			spec := oneBlock(backend.BlockSpec{Input: input, Image: image, Retries: 2})
			spec.Size = c.size
			status := sim.Wait(testenv.Must(sim.Submit(spec)), patience)
			if status.State != backend.Failed || status.Failed != c.failed || len(used) > c.mostUsed || status.Failures[0].Stderr != "no space\nleft" {
				t.Errorf("on %d boxes it is %s, with %+v", len(used), status.State, status.Progress)
			}
		})
	}
}

func TestATaskWaitsForASlowReplacementAndSaysWhy(t *testing.T) {
	sim := backendtest.New(backendtest.Config{Wakeup: 10 * time.Minute})
	sim.AddBoxes(2, nil)
	input, output := numbers(1)
	image := failing(sim, map[box.ID]bool{}, func(call backendtest.Call) bool { return call.Box.Index == 0 })
	job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image})))
	sim.Run(15 * time.Minute)
	if waits := sim.Status(job).Blocks[0].Waits; !strings.Contains(waits, "failed: no space left") {
		t.Errorf("it waits since %q", waits)
	}
	wantOutput(t, sim, job, output)
}

func TestASuspectInASmallAudienceWorksAgainOnceItIsWell(t *testing.T) {
	sim, boxes := world(2)
	input, output := numbers(20)
	broken := true
	image := failing(sim, map[box.ID]bool{}, func(call backendtest.Call) bool { return broken && call.Box.Index == 0 })
	job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image})))
	sim.Run(10 * time.Minute)
	broken = false
	boxes[1].Switch(false)
	wantOutput(t, sim, job, output)
}

func TestBoxesWithNoRoomForAnImage(t *testing.T) {
	for _, c := range []struct {
		boxes, tooFull int
		state          backend.State
		says           string
	}{
		{9, 8, backend.Done, ""},
		{3, 3, backend.Running, "is out of service until its fault is fixed: no room"},
		{500, 500, backend.Failed, "none of the 10 boxes that woke has room for the image"},
	} {
		sim := backendtest.New(backendtest.Config{Wakeup: time.Second})
		for _, b := range sim.AddBoxes(c.boxes, nil)[:c.tooFull] {
			b.NoRoom = true
		}
		input, _ := numbers(1)
		job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: sim.Image(backendtest.Copy(0))})))
		if status := sim.Wait(job, time.Minute); status.State != c.state || !strings.Contains(status.Error+status.Blocks[0].Waits, c.says) {
			t.Errorf("with %d of %d too full: %+v", c.tooFull, c.boxes, status)
		}
	}
}
