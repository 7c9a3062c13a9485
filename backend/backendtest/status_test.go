package backendtest_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

func TestATaskGoesOnlyToABoxWithItsMemory(t *testing.T) {
	for _, provisioned := range []bool{false, true} {
		sim, _ := world(3) // of 512 MiB
		input, output := numbers(6)
		image := sim.Image(func(call backendtest.Call) box.Outcome {
			if call.Box.Index < 3 {
				t.Error("a small box got a task")
			}
			return backendtest.Copy(time.Second)(call)
		})
		spec := oneBlock(backend.BlockSpec{Input: input, Image: image, Limits: box.Limits{Memory: 512<<20 + 1}})
		if provisioned {
			spec.Instance = sim.Provision(image, 4)
		}
		job := testenv.Must(sim.Submit(spec))
		if waits := sim.Wait(job, time.Minute).Blocks[0].Waits; !strings.Contains(waits, "mem>=513") {
			t.Errorf("it waits since %q", waits)
		}
		sim.AddBoxes(1, &box.Attributes{Numbers: map[string]float64{box.Memory: 513, box.Cores: 1}})
		wantOutput(t, sim, job, output)
	}
}

func TestStderrIsKeptWithinItsBounds(t *testing.T) {
	const fit = backend.MaxStderrBytes / wire.MaxLog
	sim, _ := world(4)
	input, output := numbers(2 * (fit + 10))
	noise := bytes.Repeat([]byte("e"), 3*wire.MaxLog)
	image := sim.Image(func(call backendtest.Call) box.Outcome {
		outcome := backendtest.Copy(time.Millisecond)(call)
		outcome.Stderr = noise
		return outcome
	})
	job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image, Chunk: 2})))
	sim.Run(2 * time.Second)
	sim.Restart()
	wantOutput(t, sim, job, output)
	kept, dropped := 0, 0
	for _, task := range testenv.Must(sim.Log(job)) {
		if task.StderrDropped {
			dropped++
		}
		kept += len(task.Stderr)
		if len(task.Stderr) > wire.MaxLog || task.StderrDropped == (task.Stderr != "") || task.Task != task.First/2+1 {
			t.Fatalf("%+v", task)
		}
	}
	if kept > backend.MaxStderrBytes || kept < backend.MaxStderrBytes-wire.MaxLog || dropped == 0 {
		t.Errorf("%d bytes are kept, and %d tasks' dropped", kept, dropped)
	}
}

func TestFiguresOutlastResumptions(t *testing.T) {
	sim, boxes := world(2)
	input, output := numbers(10)
	job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: sim.Image(backendtest.Copy(time.Minute))})))
	sim.Run(150 * time.Second)
	sim.Cancel(job)
	sim.Run(time.Hour)

	testenv.Check(t, sim.Resume(job, backend.ResumeOptions{}))
	sim.Cancel(job)
	if status := sim.Status(job); status.Done != 4 || status.Tasks != 10 || !status.Blocks[0].HasOutput() {
		t.Errorf("cancelled again at once, it has %+v", status.Progress)
	}

	boxes[0].Switch(false)
	boxes[1].Switch(false)
	sim.AddBoxes(1, nil)
	testenv.Check(t, sim.Resume(job, backend.ResumeOptions{}))
	if status := wantOutput(t, sim, job, output); status.BoxesUsed != 3 || int(status.MakespanSeconds) != 150+6*60 {
		t.Errorf("it took %v s on %d boxes", status.MakespanSeconds, status.BoxesUsed)
	}
}

func TestAJobSaysThatOthersHaveAllBoxes(t *testing.T) {
	sim, _ := world(2)
	input, _ := numbers(1)
	image := sim.Image(backendtest.Copy(0))
	sim.Provision(image, 2)
	job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image})))
	if waits := sim.Wait(job, time.Minute).Blocks[0].Waits; !strings.Contains(waits, "taken by other jobs") {
		t.Errorf("it waits since %q", waits)
	}
}
