package backendtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	_ "github.com/oddci/oddci/backend/quorum"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func echo(call backendtest.Call) box.Outcome {
	fmt.Fprintln(call.Stdout, strings.Join(call.Args, " "))
	return box.Outcome{WallTime: time.Second}
}

func TestAResultIsReusedOnlyWithTheSameArguments(t *testing.T) {
	for _, c := range []struct {
		arg, name, want string
		tag             bool
		resumed         int64
	}{
		{arg: "{v}", name: "a.csv", want: "z x y", resumed: 2},
		{arg: "{v}", name: "a.csv", want: "z z x x y y", tag: true, resumed: 2},
		{arg: "{v}{#}", name: "a.csv", want: "z1 x2 y3"},
		{arg: "{name}", name: "a.csv", want: "a.csv a.csv a.csv", resumed: 2},
		{arg: "{name}", name: "b.csv", want: "b.csv b.csv b.csv"},
	} {
		sim, _ := world(2)
		spec := oneBlock(backend.BlockSpec{Input: backend.Input{Name: "a.csv", File: sim.Put([]byte("v\nx\ny\n"))}, Image: sim.Image(echo), Args: []string{c.arg}})
		job := testenv.Must(sim.Submit(spec))
		sim.Wait(job, patience)
		spec.Blocks[0].Input, spec.Blocks[0].Tag = backend.Input{Name: c.name, File: sim.Put([]byte("v\nz\nx\ny\n"))}, c.tag
		testenv.Check(t, sim.Resume(job, backend.ResumeOptions{Spec: &spec}))
		status := sim.Wait(job, patience)
		if got := strings.Join(strings.Fields(string(testenv.Must(sim.Output(job)))), " "); got != c.want || status.Resumed != c.resumed {
			t.Errorf("%+v: got %q with %d reused", c, got, status.Resumed)
		}
	}
}

func TestRenamingAnInputChangesItsName(t *testing.T) {
	sim, _ := world(1)
	spec := oneBlock(backend.BlockSpec{Input: backend.Input{Name: "a", File: sim.Put([]byte("x\n"))}, Image: sim.Image(echo), Args: []string{"{name}"}})
	job := testenv.Must(sim.Submit(spec))
	sim.Wait(job, patience)
	spec.Blocks[0].Input.Name = "b"
	testenv.Check(t, sim.Resume(job, backend.ResumeOptions{Spec: &spec}))
	sim.Wait(job, patience)
	if got := string(testenv.Must(sim.Output(job))); got != "b\n" {
		t.Errorf("got %q", got)
	}
}

func TestOutputFilesAreCheckedAndCompared(t *testing.T) {
	for _, size := range []int{1, 600_000} {
		sim, _ := world(4)
		pack := func(fill string) []byte {
			return testenv.Must(box.PackFiles([]box.File{{Name: "ab", Content: []byte(strings.Repeat(fill, size))}}))
		}
		image := sim.Image(func(call backendtest.Call) box.Outcome {
			files := [][]byte{[]byte(strings.Replace(string(pack("x")), "ab", "..", 1)), pack("y"), pack("x"), pack("x")}[call.Box.Index]
			return box.Outcome{Files: files, WallTime: time.Second}
		})
		input, _ := numbers(4)
		job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image, Quorum: 2, Retries: 1}, "quorum")))
		status := sim.Wait(job, patience)
		if status.State != backend.Done || status.WithFiles != 4 || status.BoxesUsed != 2 || status.Retried == 0 {
			t.Errorf("with files of %d bytes: %+v", size, status)
		}
	}
}

func TestATaskTooDeepForOneKindOfBoxGoesToAnother(t *testing.T) {
	for arch, want := range map[string]backend.State{"amd64": backend.Done, "arm": backend.Failed} {
		sim := backendtest.New(backendtest.Config{})
		sim.AddBoxes(5, &box.Attributes{Arch: "arm"})
		sim.AddBoxes(1, &box.Attributes{Arch: arch})
		image := sim.Image(func(call backendtest.Call) box.Outcome {
			if call.Box.Attributes().Arch == "arm" {
				return box.Outcome{Fault: box.TooDeep, WallTime: time.Second}
			}
			return echo(call)
		})
		input, _ := numbers(12)
		status := sim.Wait(testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image}))), patience)
		if status.State != want || status.Retried != 0 {
			t.Errorf("with a box of %s: %+v", arch, status)
		}
	}
}

func TestAStrangerCannotUseUpRetries(t *testing.T) {
	for name, c := range map[string]struct {
		second backend.Lender
		broken bool // the program fails everywhere
		want   backend.State
	}{
		"the operator has a box": {want: backend.Done},
		"another stranger has":   {second: backend.Lender{Network: "honest"}, want: backend.Done},
		"only the station":       {second: backend.Lender{Network: "liar"}, want: backend.Done},
		"a true failure":         {second: backend.Lender{Network: "liar"}, broken: true, want: backend.Failed},
		"a true failure, twice":  {broken: true, want: backend.Failed},
	} {
		for _, retries := range []int{0, 2} {
			sim := backendtest.New(backendtest.Config{Defaults: backend.Defaults{Verifier: "quorum"}})
			boxes := sim.AddBoxes(6, nil)
			for _, b := range boxes {
				b.Lender = backend.Lender{Network: "liar"}
			}
			boxes[5].Lender = c.second
			image := sim.Image(func(call backendtest.Call) box.Outcome {
				if c.broken || call.Box != nil && call.Box.Lender.Network == "liar" {
					return box.Outcome{ExitCode: 1, WallTime: time.Millisecond}
				}
				return echo(call)
			})
			input, _ := numbers(12)
			job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image, Retries: retries})))
			if status := sim.Wait(job, patience); status.State != c.want {
				t.Errorf("%s, with %d retries: %+v", name, retries, status)
			}
		}
	}
}
