package backendtest_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

func world(boxes int) (*backendtest.Simulation, []*backendtest.Box) {
	sim := backendtest.New(backendtest.Config{Plugins: plugins, RoundTrip: 10 * time.Millisecond})
	return sim, sim.AddBoxes(boxes, nil)
}

func numbers(last int64) (backend.Input, string) {
	var lines strings.Builder
	for i := range last {
		fmt.Fprintln(&lines, i+1)
	}
	return backend.Input{Range: &backend.Range{First: 1, Last: last}}, lines.String()
}

func oneBlock(block backend.BlockSpec, plugins ...string) backend.JobSpec {
	block.Name = "main"
	spec := backend.JobSpec{Blocks: []backend.BlockSpec{block}, Plugins: map[string]backend.Settings{}}
	for _, name := range plugins {
		spec.Plugins[name] = nil
	}
	return spec
}

// counted copies its input in a second, and counts its runs.
func counted(runs *int) backendtest.Program {
	return func(call backendtest.Call) box.Outcome {
		*runs++
		return backendtest.Copy(time.Second)(call)
	}
}

func TestAFailingTaskFailsAloneAndResumesAlone(t *testing.T) {
	sim, _ := world(4)
	broken, tried := true, map[box.ID]bool{}
	image := sim.Image(func(call backendtest.Call) box.Outcome {
		if broken && string(call.Input) == "c\n" {
			tried[call.Box.ID] = true
			return box.Outcome{ExitCode: 7, Stderr: []byte("no c, please")}
		}
		return backendtest.Copy(time.Second)(call)
	})
	input := backend.Input{Name: "letters.txt", File: sim.Put([]byte("a\nb\nc\nd\ne\n"))}
	job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image, Retries: 2})))
	status := sim.Wait(job, patience)
	want := []backend.Failure{{
		Block: "main", Input: "line 3 of letters.txt", Excerpt: "c", Runs: 3, Box: status.Failures[0].Box, ExitCode: 7, Stderr: "no c, please",
	}}
	if diff := cmp.Diff(want, status.Failures); diff != "" || status.Error != "block main, line 3 of letters.txt: exit status 7 (3 runs)" {
		t.Errorf("%s\n%s", status.Error, diff)
	}
	partial := string(testenv.Must(sim.Output(job)))
	if status.State != backend.Failed || status.Done != 4 || status.Retried != 2 || len(tried) != 3 || partial != "a\nb\nd\ne\n" {
		t.Errorf("%s with %+v, tried on %d boxes, and output %q", status.State, status.Progress, len(tried), partial)
	}
	broken = false
	testenv.Check(t, sim.Resume(job, backend.ResumeOptions{}))
	if status = wantOutput(t, sim, job, "a\nb\nc\nd\ne\n"); status.Resumed != 4 || status.Error != "" {
		t.Errorf("resumed %d results of 4, with error %q", status.Resumed, status.Error)
	}
}

func TestANewJobThatAsksReusesExactlyWhatIsStillRight(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*backendtest.Simulation, *backend.JobSpec)
		input   string
		resumed int64
	}{
		"nothing changed":   {input: "a\nb\nc\nd\ne\n", resumed: 3},
		"one line changed":  {input: "a\nb\nC\nd\ne\n", resumed: 2},
		"a line appended":   {input: "a\nb\nc\nd\ne\nf\n", resumed: 2},
		"lines removed":     {input: "a\nb\nc\n", resumed: 1},
		"a longer 1st line": {input: "aaa\nb\nc\nd\ne\n", resumed: 2},
		"other retries":     {change: func(_ *backendtest.Simulation, j *backend.JobSpec) { j.Blocks[0].Retries = 9 }, resumed: 3},
		"other chunks":      {change: func(_ *backendtest.Simulation, j *backend.JobSpec) { j.Blocks[0].Chunk = 3 }},
		"other arguments":   {change: func(_ *backendtest.Simulation, j *backend.JobSpec) { j.Blocks[0].Args = []string{""} }},
		"another owner":     {change: func(_ *backendtest.Simulation, j *backend.JobSpec) { j.Owner = "other" }},
		"other data":        {change: func(s *backendtest.Simulation, j *backend.JobSpec) { j.Blocks[0].Image.Data = s.Put([]byte("x")) }},
		"another program":   {change: func(s *backendtest.Simulation, j *backend.JobSpec) { j.Blocks[0].Image = s.Image(backendtest.Copy(0)) }},
		"any sizes": {resumed: 3, change: func(_ *backendtest.Simulation, j *backend.JobSpec) {
			j.Plugins["sizes"], j.Blocks[0].Chunk = nil, 0
		}},
	} {
		t.Run(name, func(t *testing.T) {
			sim, _ := world(2)
			input := "a\nb\nc\nd\ne\n"
			spec := oneBlock(backend.BlockSpec{Input: backend.Input{File: sim.Put([]byte(input))}, Image: sim.Image(backendtest.Copy(0)), Chunk: 2})
			wantOutput(t, sim, testenv.Must(sim.Submit(spec)), input)
			spec.Reuse = true
			if c.change != nil {
				c.change(sim, &spec)
			} else {
				input, spec.Blocks[0].Input.File = c.input, sim.Put([]byte(c.input))
			}
			if status := wantOutput(t, sim, testenv.Must(sim.Submit(spec)), input); status.Resumed != c.resumed {
				t.Errorf("resumed %d results, want %d", status.Resumed, c.resumed)
			}
		})
	}
}

func TestAResultWaitsOutALostConnection(t *testing.T) {
	for name, cut := range map[string]func(*backendtest.Simulation, *backendtest.Box){
		"noticed": func(_ *backendtest.Simulation, b *backendtest.Box) { b.CutOff(time.Hour) },
		"unnoticed": func(sim *backendtest.Simulation, b *backendtest.Box) {
			b.Mute = true
			sim.After(time.Hour, func() { b.Mute = false })
		},
	} {
		sim, boxes := world(1)
		runs := 0
		input, output := numbers(1)
		job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: sim.Image(counted(&runs))})))
		sim.After(time.Second/2, func() { cut(sim, boxes[0]) })
		if status := wantOutput(t, sim, job, output); runs != 1 || status.Lost == 0 {
			t.Errorf("%s: the task ran %d times, and %d leases were lost", name, runs, status.Lost)
		}
	}
}

func TestLongTasksOutliveARestart(t *testing.T) {
	for _, plugins := range [][]string{nil, {"sizes"}} {
		for _, at := range []time.Duration{10 * time.Minute, 70 * time.Minute} {
			sim, _ := world(10)
			records := 0
			image := sim.Image(func(call backendtest.Call) box.Outcome {
				records += bytes.Count(call.Input, []byte("\n"))
				return backendtest.Copy(time.Hour)(call)
			})
			input, output := numbers(13)
			job := testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image}, plugins...)))
			sim.After(at, sim.Restart)
			sim.After(at+time.Minute, sim.Restart)
			if status := wantOutput(t, sim, job, output); records != 13 || status.Lost != 0 {
				t.Errorf("with %v and a restart after %v, %d records of 13 were run: %+v", plugins, at, records, status.Progress)
			}
		}
	}
}

func TestABoxThatNeverFinishesDoesNotHoldTheJob(t *testing.T) {
	sim, _ := world(2)
	image := sim.Image(func(call backendtest.Call) box.Outcome {
		if call.Box.Index == 0 {
			return box.Outcome{WallTime: 1000 * time.Hour}
		}
		return backendtest.Copy(time.Second)(call)
	})
	input, output := numbers(10)
	wantOutput(t, sim, testenv.Must(sim.Submit(oneBlock(backend.BlockSpec{Input: input, Image: image}))), output)
}

func TestPrefetchHidesTheRoundTripAndSparesTheTail(t *testing.T) {
	sim := backendtest.New(backendtest.Config{RoundTrip: time.Second})
	sim.AddBoxes(10, nil)
	for tasks, limit := range map[int64]float64{1000: 204, 10: 3.1} {
		input, output := numbers(tasks)
		spec := oneBlock(backend.BlockSpec{Input: input, Image: sim.Image(backendtest.Copy(2 * time.Second))})
		if status := wantOutput(t, sim, testenv.Must(sim.Submit(spec)), output); status.MakespanSeconds > limit || status.BoxesUsed != 10 {
			t.Errorf("%d tasks of 2 s took %.1f s on %d boxes, want at most %.1f on 10", tasks, status.MakespanSeconds, status.BoxesUsed, limit)
		}
	}
}

func TestJobsOnOneInstanceTakeTurns(t *testing.T) {
	sim, _ := world(3)
	image := sim.Image(backendtest.Copy(time.Second))
	instance := sim.Provision(image, 3)
	submit := func(tasks int64) (uuid.UUID, string) {
		input, output := numbers(tasks)
		spec := oneBlock(backend.BlockSpec{Input: input, Image: image, Args: []string{output[len(output)-3:]}})
		spec.Instance = instance
		return testenv.Must(sim.Submit(spec)), output
	}
	large, largeOutput := submit(3000)
	sim.Run(10 * time.Second)
	small, smallOutput := submit(30)
	if took := wantOutput(t, sim, small, smallOutput).MakespanSeconds; took > 25 {
		t.Errorf("the small job took %.0f s, and half the instance needs 20", took)
	}
	wantOutput(t, sim, large, largeOutput)
	if left := sim.Instances(); len(left) != 1 || left[0].Size != 3 {
		t.Errorf("the user's instance has become %+v", left)
	}
}

// outvoter ignores each box whose result differs from the accepted one.
type outvoter struct{ job backend.Job }

func (o outvoter) Observe(e backend.Event) {
	if e.Kind == backend.TaskAccepted {
		for _, attempt := range e.Task.Attempts() {
			o.job.SetStanding(attempt.Box, backend.Standing{Ignored: attempt.Result != e.Attempt.Result, Reason: "by its votes"})
		}
	}
}

func TestAnIgnoredBoxIsReplacedAndStaysIgnoredAfterARestart(t *testing.T) {
	sim := backendtest.New(backendtest.Config{Plugins: map[string]backend.Factory{
		"votes": func(job backend.Job, _ backend.Settings) (backend.Plugin, error) {
			return backend.Plugin{Verifier: pairs{}, Observer: outvoter{job}}, nil
		},
	}})
	boxes := sim.AddBoxes(4, nil)
	image := sim.Image(func(call backendtest.Call) box.Outcome {
		if call.Box.Index == 0 {
			call.Input = bytes.Repeat(call.Input, 2)
		}
		return backendtest.Copy(time.Second)(call)
	})
	input, output := numbers(100)
	spec := oneBlock(backend.BlockSpec{Input: input, Image: image, Quorum: 2}, "votes")
	spec.Size = 2 // too few to outvote anyone, so the instance must grow
	job := testenv.Must(sim.Submit(spec))
	sim.Run(30 * time.Second)
	if boxes[0].Instance() != uuid.Nil {
		t.Error("the liar is still in the instance")
	}
	sim.Restart()
	status := wantOutput(t, sim, job, output)
	want := []backend.BoxStanding{{Box: boxes[0].ID, Standing: backend.Standing{Ignored: true, Reason: "by its votes"}}}
	if diff := cmp.Diff(want, status.IgnoreList); diff != "" || len(status.UseList) < 2 {
		t.Errorf("the UseList is %v, and the IgnoreList:\n%s", status.UseList, diff)
	}
	credit := &ledger{}
	if testenv.Check(t, sim.Credit(credit)); credit.boxes != 200 {
		t.Errorf("%d results are credited, want two for each of 100 tasks", credit.boxes)
	}
}

func TestStatusSaysWhyATaskWaits(t *testing.T) {
	input, _ := numbers(10)
	for want, c := range map[string]struct {
		boxes   int
		block   backend.BlockSpec
		plugins []string
	}{
		"no box can take it (mem>9000): 0 of an audience of 3 are suitable": {boxes: 3, block: backend.BlockSpec{Require: testenv.Must(box.ParseRequirements("mem>9000"))}},
		"its boxes are all occupied (it has 2)":                             {boxes: 2},
		"needs the results of 2 different boxes, and it has 1":              {boxes: 1, plugins: []string{"pairs"}},
	} {
		sim, _ := world(c.boxes)
		c.block.Input, c.block.Image = input, sim.Image(backendtest.Copy(time.Minute))
		job := testenv.Must(sim.Submit(oneBlock(c.block, c.plugins...)))
		if got := sim.Wait(job, time.Second).Blocks[0].Waits; !strings.Contains(got, want) {
			t.Errorf("it waits because %q, want %q", got, want)
		}
	}
}

func TestPluginsThatDoNotFitRefuseTheJob(t *testing.T) {
	sim := backendtest.New(backendtest.Config{Plugins: map[string]backend.Factory{"pairs": plugins["pairs"], "twins": plugins["pairs"]}})
	input, _ := numbers(1)
	image := sim.Image(backendtest.Copy(0))
	for want, spec := range map[string]backend.JobSpec{
		`plugin "pears": there is no such plugin: choose from [pairs quorum reputation twins]`: oneBlock(backend.BlockSpec{}, "pears"),
		"already decides whether a result counts":                                              oneBlock(backend.BlockSpec{}, "pairs", "twins"),
		"a quorum needs a plugin":                                                              oneBlock(backend.BlockSpec{Quorum: 2}),
		"automatic chunks need a plugin":                                                       oneBlock(backend.BlockSpec{AutoChunk: true}),
	} {
		spec.Blocks[0].Input, spec.Blocks[0].Image = input, image
		if _, err := sim.Submit(spec); !errors.Is(err, backend.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// Boxes say nothing of a lease while it runs, and these leases together are twice
// what the station lets go unanswered at once.
func TestLongTasksKeepALargeInstanceAtWork(t *testing.T) {
	const boxes, rounds, takes = 600, 4, 25 * time.Second
	sim, _ := world(boxes)
	input, want := numbers(boxes * rounds)
	spec := oneBlock(backend.BlockSpec{Input: input, Image: sim.Image(backendtest.Copy(takes)), Args: []string{strings.Repeat("a", 60_000)}})
	spec.Size = boxes
	if got := wantOutput(t, sim, testenv.Must(sim.Submit(spec)), want).MakespanSeconds; got > 1.1*rounds*takes.Seconds() {
		t.Errorf("%d rounds of %v take %.0f s", rounds, takes, got)
	}
}
