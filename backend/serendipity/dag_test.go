package serendipity_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/serendipity"
	"github.com/oddci/oddci/box"
)

// bench is a simulated station whose program notes each run.
type bench struct {
	*backendtest.Simulation
	t     *testing.T
	start time.Time
	image box.Image
	runs  []run
	takes func(backendtest.Call) time.Duration
}

type run struct {
	block string
	box   *backendtest.Box
	at    time.Duration
}

func newBench(t *testing.T, config backendtest.Config) *bench {
	config.TempDir = t.TempDir()
	b := &bench{Simulation: backendtest.New(config), t: t}
	b.start, b.image = b.Now(), b.Image(b.prefix)
	b.takes = func(backendtest.Call) time.Duration { return 10 * time.Second }
	return b
}

// prefix puts the block's name before the input.
func (b *bench) prefix(call backendtest.Call) box.Outcome {
	b.runs = append(b.runs, run{call.Args[0], call.Box, call.Now.Sub(b.start)})
	fmt.Fprintf(call.Stdout, "%s%s", call.Args[0], call.Input)
	return box.Outcome{WallTime: b.takes(call)}
}

func (b *bench) root(name string, tasks int64) backend.BlockSpec {
	block := b.child(name)
	block.Input.Range = &backend.Range{First: 1, Last: tasks}
	return block
}

func (b *bench) child(name string, after ...string) backend.BlockSpec {
	return backend.BlockSpec{Name: name, After: after, Image: b.image, Args: []string{name}}
}

func dag(blocks ...backend.BlockSpec) backend.JobSpec {
	return backend.JobSpec{Blocks: blocks, Plugins: map[string]backend.Settings{serendipity.PlannerName: nil}}
}

func (b *bench) submit(spec backend.JobSpec) uuid.UUID {
	b.t.Helper()
	id, err := b.Submit(spec)
	if err != nil {
		b.t.Fatal(err)
	}
	return id
}

// finish waits for the job to be done, and returns its output on one line.
func (b *bench) finish(id uuid.UUID) string {
	b.t.Helper()
	status := b.Wait(id, 12*time.Hour)
	output, err := b.Output(id)
	if status.State != backend.Done || err != nil {
		b.t.Fatalf("the job is %s with %d tasks done: %s, %v", status.State, status.Done, status.Error, err)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func (b *bench) elapsed() time.Duration { return b.Now().Sub(b.start) }

// order returns the blocks of the runs so far, and forgets them.
func (b *bench) order() (blocks string) {
	for _, r := range b.runs {
		blocks += r.block
	}
	b.runs = nil
	return blocks
}

func (b *bench) diamond() backend.JobSpec {
	return dag(b.root("t", 2), b.child("l", "t"), b.child("r", "t"), b.child("b", "l", "r"))
}

const diamondOutput = "blt1 blt2 brt1 brt2"

func TestFigure5RunsByPriority(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	b.AddBoxes(1, nil)
	b.finish(b.submit(dag(b.root("A", 3), b.child("B", "A"), b.child("C", "A"), b.child("D", "C"), b.child("E", "B", "D"), b.child("F", "B"))))
	// F fills the moment in which D's last result is stored and E is prepared.
	if got := b.order(); !strings.HasPrefix(got, "AAACCCBBBDDD") || !strings.HasSuffix(got, "EEEEEEF") {
		t.Errorf("the tasks ran in the order %s", got)
	}
}

func TestLateTasksOvertakeQueuedOnes(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	b.AddBoxes(1, nil)
	gate := backend.BlockSpec{Name: "gate", Input: backend.Input{Range: &backend.Range{First: 1, Last: 2}}}
	gate.Post.Program = b.Program(func(call backendtest.Call) box.Outcome {
		fmt.Fprint(call.Stdout, "1\n2\n")
		return box.Outcome{WallTime: 15 * time.Second}
	})
	b.finish(b.submit(dag(b.root("-", 6), gate, b.child("U", "gate"), backend.BlockSpec{Name: "end", After: []string{"U"}})))
	// At 15 s the box runs its second task and holds the third, which it starts as it asks for more.
	if got := b.order(); got != "---UU---" {
		t.Errorf("the tasks ran in the order %s", got)
	}
}

func TestImagesAirEarlyAndInstancesFitRunnableTasks(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	b.AddBoxes(50, nil)
	spec := dag(b.root("a", 3), b.root("s", 5), b.child("b", "a", "s"), b.child("c", "b"))
	for i := range spec.Blocks {
		spec.Blocks[i].Image = b.Image(b.prefix)
	}
	onAir := func() map[string]int {
		sizes := map[string]int{}
		for _, instance := range b.Instances() {
			i := slices.IndexFunc(spec.Blocks, func(block backend.BlockSpec) bool {
				return slices.Equal(block.Image.Digests(), instance.Image.Digests())
			})
			sizes[spec.Blocks[i].Name] = instance.Size
		}
		return sizes
	}
	id := b.submit(spec)
	b.Run(5 * time.Second)
	for _, want := range []string{"map[a:3 b:0 s:5]", "map[b:8 c:0]", "map[c:8]", "map[]"} {
		if got := fmt.Sprint(onAir()); got != want {
			t.Errorf("after %v the instances are %s, want %s", b.elapsed(), got, want)
		}
		b.Run(10 * time.Second)
	}
	b.finish(id)
}

func TestFailureFixAndResume(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	b.AddBoxes(4, nil)
	spec := b.diamond()
	spec.Blocks[2].Image = b.Image(func(backendtest.Call) box.Outcome { return box.Outcome{ExitCode: 3} })
	id := b.submit(spec)
	b.Run(11 * time.Second)
	if status := b.Status(id); status.State != backend.Running || !strings.Contains(status.Error, "block r") {
		t.Fatalf("while the left side runs, the job is %s with the error %q", status.State, status.Error)
	}
	if status := b.Wait(id, time.Hour); status.State != backend.Failed || status.Blocks[1].State != backend.Done || b.order() != "ttll" {
		t.Fatalf("the job is %s, and its left side %s", status.State, status.Blocks[1].State)
	}
	fixed := b.diamond()
	for _, step := range []struct {
		options backend.ResumeOptions
		reruns  string
	}{
		{backend.ResumeOptions{Spec: &fixed}, "rrbbbb"},
		{backend.ResumeOptions{}, ""},
		{backend.ResumeOptions{From: "l"}, "llbbbb"},
	} {
		if err := b.Resume(id, step.options); err != nil {
			t.Fatal(err)
		}
		if output, reruns := b.finish(id), b.order(); output != diamondOutput || reruns != step.reruns {
			t.Errorf("%+v ran %q and gave %q; want it to run %q", step.options, reruns, output, step.reruns)
		}
	}
}

func TestDiamondSurvivesARestartAfterAnyJournalEntry(t *testing.T) {
	for entries, total := 1, 1; entries <= total; entries++ {
		b := newBench(t, backendtest.Config{RoundTrip: 20 * time.Millisecond})
		b.AddBoxes(3, nil)
		b.takes = func(call backendtest.Call) time.Duration { return time.Duration(1+call.Box.Index) * time.Second }
		spec := b.diamond()
		spec.Blocks[1].Image = b.Image(b.prefix)
		spec.Blocks[2].Post.Program, spec.Blocks[3].Pre.Program = b.Program(joinResults), b.Program(splitLines)
		b.RestartAfter(entries)
		if got := b.finish(b.submit(spec)); got != diamondOutput {
			t.Errorf("with a restart after entry %d the output is %q", entries, got)
		}
		if total = max(total, b.JournalLength()); total < 10 {
			t.Fatalf("the journal has only %d entries", total)
		}
	}
}

func joinResults(call backendtest.Call) (outcome box.Outcome) {
	paths, _ := filepath.Glob(filepath.Join(call.In, "*"))
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		fmt.Fprintf(call.Stdout, "%s", content)
	}
	return outcome
}

func splitLines(call backendtest.Call) (outcome box.Outcome) {
	for i, line := range slices.Collect(bytes.Lines(call.Input)) {
		if os.WriteFile(filepath.Join(call.Out, fmt.Sprint(i)), line, 0o666) != nil {
			outcome.ExitCode = 1
		}
	}
	return outcome
}

func TestThousandBlocks(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	b.AddBoxes(20, nil)
	// A chain of 500, then 499 side by side, then one that waits for them all.
	spec, last := dag(b.root("0", 1)), b.child("last")
	for i := 1; i < 999; i++ {
		spec.Blocks = append(spec.Blocks, b.child(fmt.Sprint(i), fmt.Sprint(min(i-1, 499))))
		if spec.Blocks[i].Args = []string{""}; i >= 500 {
			last.After, spec.Blocks[i].Args = append(last.After, fmt.Sprint(i)), []string{fmt.Sprint(i, ":")}
		}
	}
	spec.Blocks = append(spec.Blocks, last)
	lines := strings.Fields(b.finish(b.submit(spec)))
	if len(lines) != 499 || lines[0] != "last500:01" || lines[498] != "last998:01" {
		t.Errorf("%d lines, from %s to %s", len(lines), lines[0], lines[len(lines)-1])
	}
	if best := (500 + 25 + 25) * 10 * time.Second; b.elapsed() > best+best/50 {
		t.Errorf("took %v, and 20 boxes need %v", b.elapsed(), best)
	}
}

func TestFanInOfAHundredThousandTasks(t *testing.T) {
	b := newBench(t, backendtest.Config{})
	b.AddBoxes(1000, nil)
	last := b.child("z", "a")
	last.Tasks = 1
	lines := strings.Fields(b.finish(b.submit(dag(b.root("a", 100_000), last))))
	if len(lines) != 100_000 || lines[0] != "za1" || lines[99_999] != "a100000" || b.elapsed() > 1011*time.Second {
		t.Errorf("%d lines after %v", len(lines), b.elapsed())
	}
}
