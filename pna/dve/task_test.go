package dve_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func TestStreamsOfAnySize(t *testing.T) {
	input := make([]byte, box.MaxPayload+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(input)
	check := func(t *testing.T, program box.Program) {
		for _, size := range []int{0, 1, 60<<10 - 1, 60 << 10, 60<<10 + 1, 120 << 10, len(input)} {
			task := box.Task{Args: []string{"copy"}, Stdin: bytes.NewReader(input[:size]), Limits: box.Limits{Output: int64(size)}}
			runOn(t, shared, program, task).wantOutput(t, string(input[:size]))
		}
	}
	t.Run("builtin", func(t *testing.T) { check(t, builtin.Program()) })
	eachPlatform(t, check)
}

func TestArgumentsAndEnvironment(t *testing.T) {
	t.Setenv("ODDCI_TOKEN", "secret")
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		runOn(t, shared, guest, box.Task{Args: []string{"echo", "a b", "", "é$x"}}).wantOutput(t, `["a b" "" "é$x"]`)
		env := runOn(t, shared, guest, box.Task{Args: []string{"env"}, Seed: 7}).stdout
		if strings.Count(env, "=") != 3 || !strings.Contains(env, "TMPDIR=") || !strings.Contains(env, fmt.Sprint("ODDCI_SEED=", box.Seed(7).Short())) {
			t.Errorf("the environment is %s, want PWD, TMPDIR and ODDCI_SEED alone", env)
		}
		env = runOn(t, shared, guest, box.Task{Args: []string{"env"}, Env: []string{"A=1", "B=é = ", "A=2", "TMPDIR=mine"}}).stdout
		if !strings.HasPrefix(env, "[A=2 B=é =  TMPDIR=/") {
			t.Errorf("the environment is %s", env)
		}
		runOn(t, shared, guest, box.Task{Args: []string{"env"}, Env: []string{"A"}}).wantFault(t, box.Crashed)
		task := act("read {} + copy")
		task.Stdin = strings.NewReader("twice ")
		runOn(t, shared, guest, task).wantOutput(t, "twice twice ")
		runOn(t, shared, guest, box.Task{Args: []string{"echo", "\x00"}}).wantFault(t, box.Crashed)
	})
}

func TestATaskSeesNoVariableOfTheLast(t *testing.T) {
	pool, guest := newPool(t, dve.Options{Workers: 1}), wasiGuest(t)
	for seed, env := range [][]string{{"A=1", "B=2"}, {"A=3", "B=2"}, {"A=3", "B="}, {"B=2", "A=1"}, {"B=2", "C=1"}, {"B=2"}, nil, {"A=1", "B=2"}} {
		task := box.Task{Args: []string{"env"}, Env: env, Seed: box.Seed(seed)}
		want := slices.Concat(env, []string{"PWD=/", "TMPDIR=/.task/tmp", fmt.Sprint("ODDCI_SEED=", task.Seed.Short())})
		runOn(t, pool, guest, task).wantOutput(t, fmt.Sprint(want))
	}
}

func TestExitCodeAndStderr(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		if r := run(t, guest, "exit 7"); r.ExitCode != 7 || r.Fault != "" || string(r.Stderr) != "leaving" {
			t.Errorf("got %+v", r)
		}
		stderr := string(run(t, guest, "shout").Stderr)
		if len(stderr) > 9000 || !strings.HasPrefix(stderr, "first") || !strings.HasSuffix(stderr, "last") || !strings.Contains(stderr, "[1040389 bytes left out]") {
			t.Errorf("stderr has %d bytes: %q", len(stderr), stderr)
		}
	})
}

func TestATaskPastALimitFailsAlone(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		for _, c := range []struct {
			script string
			limits box.Limits
			want   box.Fault
		}{
			{"spin", box.Limits{Time: 150 * time.Millisecond}, box.TimedOut},
			{"sleep 1000000", box.Limits{Time: 10 * time.Millisecond}, box.TimedOut},
			{"flood", box.Limits{Output: 1 << 20}, box.TooMuchOutput},
			{"echo 12345", box.Limits{Output: 8}, box.TooMuchOutput},
			{"eat 1000", box.Limits{Memory: 48 << 20}, box.OutOfMemory},
			{"sleep 1000000", box.Limits{Memory: 1000}, box.OutOfMemory},
		} {
			task := act(c.script)
			task.Limits = c.limits
			r := runOn(t, shared, guest, task)
			r.wantFault(t, c.want)
			if c.limits.Output > 0 && int64(len(r.stdout)) > c.limits.Output {
				t.Errorf("%s wrote %d bytes", c.script, len(r.stdout))
			}
			run(t, guest, "echo next").wantOutput(t, `["next"]`)
		}
	})
}

func TestMeasures(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		r := run(t, guest, "eat 64 + count 20000000 + sleep 300")
		if r.PeakMemory < 64<<20 || r.PeakMemory > 128<<20 {
			t.Errorf("peak memory %d for 64 MiB", r.PeakMemory)
		}
		if r.CPUTime < 10*time.Millisecond || r.WallTime < 300*time.Millisecond || r.PeakShare <= 0 {
			t.Errorf("got %+v", r.Outcome)
		}
		if next := run(t, guest, "sleep 300"); next.PeakMemory > 32<<20 || next.CPUTime >= r.CPUTime {
			t.Errorf("an idle task after a busy one got %+v", next.Outcome)
		}
	})
}

func TestCancellation(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		task := box.Task{Args: []string{"spin"}, Stdout: writerFunc(func([]byte) { cancel() })}
		if _, err := shared.Run(ctx, guest, task); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		run(t, guest, "echo").wantOutput(t, "[]")
	})
}

func TestBrokenStreamsAreNotTheProgramsFault(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		cut := io.MultiReader(strings.NewReader("start"), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := shared.Run(t.Context(), guest, box.Task{Args: []string{"copy"}, Stdin: cut}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("broken input: %v", err)
		}
		reader, closed := io.Pipe()
		reader.Close()
		if _, err := shared.Run(t.Context(), guest, box.Task{Args: []string{"flood"}, Stdout: closed}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("broken output: %v", err)
		}
		task := act("echo")
		task.Stdin = bytes.NewReader(make([]byte, 1<<20)) // which it does not read
		runOn(t, shared, guest, task).wantOutput(t, "[]")
	})
}

func TestReplicasAgreeAndTasksDiffer(t *testing.T) {
	guest := wasiGuest(t)
	draw := func(seed box.Seed) string {
		return runOn(t, shared, guest, box.Task{Args: strings.Fields("sleep 2 + world"), Stdin: strings.NewReader("equal"), Seed: seed}).stdout
	}
	if first, again := draw(1), draw(1); again != first {
		t.Errorf("a task drew %q, and its replica %q", first, again)
	}
	seconds, streams := map[string]bool{}, map[string]bool{}
	for seed := range box.Seed(20) {
		nanoseconds, stream, _ := strings.Cut(draw(seed), " ")
		seconds[nanoseconds[:len(nanoseconds)-9]], streams[stream] = true, true
	}
	if len(seconds) != 20 || len(streams) != 20 {
		t.Errorf("20 tasks with equal inputs start in %d seconds, and draw %d streams", len(seconds), len(streams))
	}
}

func TestUnfitPrograms(t *testing.T) {
	badData := builtin.Program()
	badData.Data = box.NewBlob([]byte("no archive"))
	for want, program := range map[string]box.Program{
		"invalid magic": {Platform: box.WASI, Code: box.NewBlob([]byte("no module"))},
		"no _start":     {Platform: box.WASI, Code: box.NewBlob([]byte("\x00asm\x01\x00\x00\x00"))},
		"tar archive":   badData,
	} {
		if err := shared.Prepare(t.Context(), program); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Prepare: %v, want %q", err, want)
		}
		if r := run(t, program, ""); r.Fault != box.Crashed || !strings.Contains(string(r.Stderr), want) {
			t.Errorf("Run: fault %q, stderr %q, want %q", r.Fault, r.Stderr, want)
		}
	}
}

func TestCloseStopsTasksAndRemovesFiles(t *testing.T) {
	dir := t.TempDir()
	pool := newPool(t, dve.Options{Dir: dir})
	endless := box.Task{Stdin: rand.NewChaCha8([32]byte{}), Limits: box.Limits{Output: 1 << 60}}
	endless.Stdout = writerFunc(func([]byte) { go pool.Close() })
	for range 2 {
		if _, err := pool.Run(t.Context(), builtin.Program(), endless); !errors.Is(err, dve.ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
	testenv.Check(t, pool.Close())
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}
