package backendtest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

// sampler prints its seed, and fails on the input "bad".
func sampler(call backendtest.Call) box.Outcome {
	if string(call.Input) == "bad\n" {
		return box.Outcome{ExitCode: 1}
	}
	fmt.Fprintln(call.Stdout, call.Seed)
	return box.Outcome{WallTime: time.Second}
}

// samples waits for a job, and returns its lines, which must all differ.
func samples(t *testing.T, sim *backendtest.Simulation, job uuid.UUID) (backend.JobStatus, []string) {
	t.Helper()
	status := sim.Wait(job, patience)
	lines := strings.Fields(string(testenv.Must(sim.Output(job))))
	if status.State != backend.Done || len(slices.Compact(slices.Sorted(slices.Values(lines)))) != len(lines) {
		t.Fatalf("the job is %s (%s), with the samples %v", status.State, status.Error, lines)
	}
	return status, lines
}

func TestEachJobAndTaskHasItsOwnSeedUnlessItAsks(t *testing.T) {
	sim, _ := world(3)
	block := backend.BlockSpec{Input: backend.Input{File: sim.Put([]byte(strings.Repeat("x\n", 20)))}, Image: sim.Image(sampler)}
	spec := oneBlock(block)
	block.Name = "twin"
	block.Post.Program = sim.Program(sampler)
	spec.Blocks = append(spec.Blocks, block)
	run := func(seed *uint64, reuse bool) (backend.JobStatus, []string) {
		spec.Seed, spec.Reuse = seed, reuse
		job := testenv.Must(sim.Submit(spec))
		sim.Run(3 * time.Second)
		sim.Restart()
		return samples(t, sim, job)
	}
	first, want := run(nil, false)
	if _, fresh := run(nil, false); slices.ContainsFunc(fresh, func(line string) bool { return slices.Contains(want, line) }) {
		t.Errorf("a new job drew %v after %v", fresh, want)
	}
	for _, reuse := range []bool{true, false} {
		if _, again := run(&first.Seed, reuse); !slices.Equal(again, want) {
			t.Errorf("with the first job's seed, and reuse %t, it drew %v and not %v", reuse, again, want)
		}
	}
}

func TestResultsMoveWithTheirRecordsAndNoSampleRepeats(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		seed          *uint64
		resumed       int64
	}{
		"a bad line deleted":       {before: "a bad b c d", after: "a b c d", resumed: 4},
		"and another appended":     {before: "a bad b c d", after: "a b c d e", resumed: 4},
		"a line inserted":          {before: "a b c bad", after: "z a b c", resumed: 3},
		"equal lines":              {before: "x bad x x x", after: "x x x x x x", resumed: 4},
		"a seed that a user chose": {before: "a bad b c d", after: "a b c d", seed: new(uint64(0)), resumed: 1},
	} {
		t.Run(name, func(t *testing.T) {
			sim, _ := world(2)
			put := func(words string) box.Digest { return sim.Put([]byte(strings.ReplaceAll(words, " ", "\n") + "\n")) }
			spec := oneBlock(backend.BlockSpec{Input: backend.Input{File: put(c.before)}, Image: sim.Image(sampler)})
			spec.Seed = c.seed
			job := testenv.Must(sim.Submit(spec))
			sim.Wait(job, patience)
			spec.Blocks[0].Input.File = put(c.after)
			testenv.Check(t, sim.Resume(job, backend.ResumeOptions{Spec: &spec}))
			if status, lines := samples(t, sim, job); status.Resumed != c.resumed || len(lines) != len(strings.Fields(c.after)) {
				t.Errorf("it reused %d results, want %d, and has %v", status.Resumed, c.resumed, lines)
			}
		})
	}
}
