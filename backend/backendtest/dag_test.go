package backendtest_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

// diamond is a DAG whose programs count their runs:
//
//	source ─ upper (post: reverses the results) ─ sink
//	       └ tag (pre: one file for each line)  ┘
type diamond struct {
	*backendtest.Simulation
	spec backend.JobSpec
	runs map[string]int
}

const diamondOutput = "C\nB\nA\n<a\n<b\n<c\n"

func newDiamond(t *testing.T) *diamond {
	d := &diamond{runs: map[string]int{}}
	d.Simulation = backendtest.New(backendtest.Config{Wakeup: time.Second, RoundTrip: 10 * time.Millisecond, TempDir: t.TempDir()})
	d.AddBoxes(6, nil)
	same := func(input []byte) []byte { return input }
	pre := d.Program(func(call backendtest.Call) box.Outcome {
		d.runs["pre"]++
		for i, line := range slices.Collect(bytes.Lines(call.Input)) {
			testenv.Check(t, os.WriteFile(filepath.Join(call.Out, fmt.Sprint(i)), line, 0o600))
		}
		return box.Outcome{WallTime: time.Second}
	})
	post := d.Program(func(call backendtest.Call) box.Outcome {
		d.runs["post"]++
		for _, entry := range slices.Backward(testenv.Must(os.ReadDir(call.In))) {
			testenv.Must(call.Stdout.Write(testenv.Must(os.ReadFile(filepath.Join(call.In, entry.Name())))))
		}
		return box.Outcome{}
	})
	d.spec = backend.JobSpec{Size: 6, Blocks: []backend.BlockSpec{
		{Name: "sink", After: []string{"upper", "tag"}, Image: d.filter("sink", same), Tasks: 2},
		{Name: "source", Input: backend.Input{File: d.Put([]byte("a\nb\nc\n"))}},
		{Name: "upper", After: []string{"source"}, Image: d.filter("upper", bytes.ToUpper), Post: backend.Step{Program: post}},
		{Name: "tag", After: []string{"source"}, Pre: backend.Step{Program: pre}, Image: d.filter("tag", tag)},
	}}
	return d
}

func tag(input []byte) []byte { return append([]byte("<"), input...) }

func (d *diamond) filter(name string, change func([]byte) []byte) box.Image {
	return d.Image(func(call backendtest.Call) box.Outcome {
		d.runs[name]++
		call.Input = change(call.Input)
		return backendtest.Copy(time.Duration(call.Box.Index+1) * time.Second)(call)
	})
}

func (d *diamond) wantRuns(t *testing.T, want map[string]int) {
	t.Helper()
	if diff := cmp.Diff(want, d.runs); diff != "" {
		t.Errorf("runs:\n%s", diff)
	}
	clear(d.runs)
}

func TestARestartAfterAnyJournalEntryGivesTheSameOutput(t *testing.T) {
	whole := newDiamond(t)
	wantOutput(t, whole.Simulation, testenv.Must(whole.Submit(whole.spec)), diamondOutput)
	whole.wantRuns(t, map[string]int{"upper": 3, "post": 1, "pre": 1, "tag": 3, "sink": 2})
	for entries := range whole.JournalLength() {
		d := newDiamond(t)
		d.RestartAfter(entries + 1)
		job, credit := testenv.Must(d.Submit(d.spec)), &ledger{}
		status := wantOutput(t, d.Simulation, job, diamondOutput)
		if testenv.Check(t, d.Credit(credit)); credit.boxes != 8 || status.Done != 8 || len(d.Instances()) != 0 {
			t.Errorf("after entry %d: %d tasks done and %d credited, want 8; instances %v", entries+1, status.Done, credit.boxes, d.Instances())
		}
	}
}

func TestResumingRerunsOnlyWhatAChangeReaches(t *testing.T) {
	d := newDiamond(t)
	job := testenv.Must(d.Submit(d.spec))
	wantOutput(t, d.Simulation, job, diamondOutput)
	clear(d.runs)
	resume := func(options backend.ResumeOptions, output string, runs map[string]int) {
		t.Helper()
		testenv.Check(t, d.Resume(job, options))
		wantOutput(t, d.Simulation, job, output)
		d.wantRuns(t, runs)
	}
	resume(backend.ResumeOptions{}, diamondOutput, map[string]int{})
	resume(backend.ResumeOptions{From: "upper"}, diamondOutput, map[string]int{"upper": 3, "post": 1, "sink": 2})

	d.spec.Blocks[3].Image = d.filter("new tag", func(input []byte) []byte { return tag(tag(input)) })
	resume(backend.ResumeOptions{Spec: &d.spec}, "C\nB\nA\n<<a\n<<b\n<<c\n", map[string]int{"pre": 1, "new tag": 3, "sink": 1})

	d.spec.Blocks[1].Input.File = d.Put([]byte("a\nB\nc\n"))
	resume(backend.ResumeOptions{Spec: &d.spec}, "C\nB\nA\n<<a\n<<B\n<<c\n", map[string]int{"upper": 1, "post": 1, "pre": 1, "new tag": 1, "sink": 1})
}

func TestAFailedStepStopsOnlyItsDescendants(t *testing.T) {
	d := newDiamond(t)
	d.spec.Blocks[3].Pre.Program = d.Program(func(backendtest.Call) box.Outcome { return box.Outcome{ExitCode: 3, Stderr: []byte("oops")} })
	job := testenv.Must(d.Submit(d.spec))
	if early := d.Wait(job, time.Second); early.State != backend.Running || early.Error != "block tag, its pre program: exit status 3" {
		t.Errorf("at first the job is %s, with error %q", early.State, early.Error)
	}
	status := d.Wait(job, patience)
	sink, upper := status.Blocks[0], status.Blocks[2]
	if status.State != backend.Failed || status.Failures[0].Stderr != "oops" || upper.State != backend.Done || sink.Waits != "block tag failed" {
		t.Errorf("%+v", status)
	}
}

// lastFirst airs every image at once, and prefers later blocks.
type lastFirst struct{}

func (lastFirst) Priority(b backend.Block) float64          { return float64(b.Spec().Name[0]) }
func (lastFirst) Readiness(backend.Block) backend.Readiness { return backend.Ready }

func TestInstancesFollowRunnableTasksByPriority(t *testing.T) {
	sim := backendtest.New(backendtest.Config{Plugins: map[string]backend.Factory{"plan": fixed(backend.Plugin{Planner: lastFirst{}})}})
	sim.AddBoxes(20, nil)
	many, manyLines := numbers(50)
	few, fewLines := numbers(7)
	image := func() box.Image { return sim.Image(backendtest.Copy(time.Minute)) }
	spec := backend.JobSpec{Size: 10, Plugins: map[string]backend.Settings{"plan": nil}, Blocks: []backend.BlockSpec{
		{Name: "a", Input: many, Image: image()},
		{Name: "b", Input: few, Image: image()},
		{Name: "c", After: []string{"a", "b"}, Image: image()},
	}}
	job := testenv.Must(sim.Submit(spec))
	sizes := func() map[string]int {
		sizes := map[string]int{}
		for _, in := range sim.Instances() {
			i := slices.IndexFunc(spec.Blocks, func(b backend.BlockSpec) bool { return cmp.Equal(b.Image, in.Image) })
			sizes[spec.Blocks[i].Name] = in.Size
		}
		return sizes
	}
	for _, want := range []map[string]int{{"a": 3, "b": 7, "c": 0}, {"a": 10, "c": 0}} {
		sim.Run(45 * time.Second)
		if diff := cmp.Diff(want, sizes()); diff != "" {
			t.Error(diff)
		}
	}
	wantOutput(t, sim, job, manyLines+fewLines)
}

func TestALateTaskOfHigherPriorityOvertakesQueuedOnes(t *testing.T) {
	sim := backendtest.New(backendtest.Config{Plugins: map[string]backend.Factory{"plan": fixed(backend.Plugin{Planner: lastFirst{}})}})
	sim.AddBoxes(1, nil)
	var order []string
	image := sim.Image(func(call backendtest.Call) box.Outcome {
		order = append(order, call.Args[0])
		return backendtest.Copy(time.Second)(call)
	})
	five, _ := numbers(5)
	one, _ := numbers(1)
	job := testenv.Must(sim.Submit(backend.JobSpec{Plugins: map[string]backend.Settings{"plan": nil}, Blocks: []backend.BlockSpec{
		{Name: "a", Args: []string{"a"}, Image: image, Input: five},
		{Name: "y", Args: []string{"y"}, Image: image, Input: one},
		{Name: "z", Args: []string{"z"}, Image: image, After: []string{"y"}},
	}}))
	sim.Wait(job, patience)
	if place := slices.Index(order, "z"); len(order) != 7 || place > 3 {
		t.Errorf("the tasks ran as %v", order)
	}
}
