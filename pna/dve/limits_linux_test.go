package dve_test

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func awaitStopped(want int) {
	for stopped := -1; stopped != want; time.Sleep(5 * time.Millisecond) {
		stopped = 0
		for _, pid := range descendantsOf(os.Getpid()) {
			if strings.HasPrefix(procStatus(pid, "State"), "T") {
				stopped++
			}
		}
	}
}

func TestFrozenTasksStopWithTheirClock(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		script, processes := "shout + copy", 1
		if guest.Platform != box.WASI && hasOwnRoot() {
			script, _ = daemon()
			script, processes = script+" + copy", 2
		}
		input, inputEnd := io.Pipe()
		task, frozen := act(script), make(chan time.Duration, 1)
		task.Stdin = io.MultiReader(strings.NewReader(strings.Repeat("x", 130<<10)), input)
		freeze := sync.OnceFunc(func() {
			shared.Freeze()
			awaitStopped(processes)
			start := time.Now()
			time.Sleep(300 * time.Millisecond)
			frozen <- time.Since(start)
			shared.Thaw()
			awaitStopped(0)
			inputEnd.Close()
		})
		task.Stdout = writerFunc(func([]byte) { freeze() })
		start := time.Now()
		outcome := testenv.Must(shared.Run(t.Context(), guest, task))
		if running := time.Since(start) - <-frozen; outcome.Failed() || outcome.WallTime > running {
			t.Errorf("it ran for at most %v, and got %+v", running, outcome)
		}

		shared.Freeze()
		go func() {
			awaitStopped(1)
			shared.Thaw()
		}()
		run(t, guest, "sleep 300 + echo").wantOutput(t, "[]")
		awaitStopped(0)
	})
}

// tableModule grows a table to that many MiB on a 64-bit machine, and exits with 0.
func tableModule(mebibytes byte) box.Program {
	section := func(id byte, body string) string { return string([]byte{id, byte(len(body))}) + body }
	const grow = "\xd2\x00\x41\x80\x08\xfc\x0f\x00\x1a"    // drop (table.grow (ref.func 0) 1024)
	const countUp = "\x20\x00\x41\x01\x6a\x22\x00\x41\x80" // ++local, and the low bits of its bound
	code := "\x01\x01\x7f\x03\x40" + grow + countUp + string([]byte{mebibytes}) + "\x49\x0d\x00\x0b\x0b"
	return box.Program{Platform: box.WASI, Code: box.NewBlob([]byte("\x00asm\x01\x00\x00\x00" +
		section(1, "\x01\x60\x00\x00") + section(3, "\x01\x00") + section(4, "\x01\x70\x00\x00") +
		section(7, "\x01\x06_start\x00\x00") + section(10, "\x01"+string([]byte{byte(len(code))})+code)))}
}

func TestTablesCountAsMemory(t *testing.T) {
	task := box.Task{Limits: box.Limits{Memory: 16 << 20}}
	runOn(t, shared, tableModule(60), task).wantFault(t, box.OutOfMemory)
	runOn(t, shared, tableModule(2), task).wantOutput(t, "")
}

func TestFilesInMemoryCountAsMemory(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "dve")
	if err != nil {
		testenv.Missing(t, "/dev/shm")
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	task := act("litter keep 160")
	task.Limits.Memory = 32 << 20
	runOn(t, newPool(t, dve.Options{Dir: dir}), wasiGuest(t), task).wantFault(t, box.OutOfMemory)
}

func TestRenamingUnderLandlock1(t *testing.T) {
	task := act("mkdir $TMPDIR/a/b + write $TMPDIR/f 2 + rename $TMPDIR/f $TMPDIR/a/b/g + rename $TMPDIR/a/b $TMPDIR/c + list $TMPDIR + copy")
	task.Stdin = strings.NewReader("input")
	runOn(t, newPool(t, dve.Options{}.Confined("landlock-1")), wasiGuest(t), task).wantOutput(t, ". a c c/g input")
}

// BenchmarkBesideTheTelevision gives every core a normal process in a session of its own, and runs a task beside them.
func BenchmarkBesideTheTelevision(b *testing.B) {
	guest, pool := nativeGuest(b), newPool(b, dve.Options{AllowNative: true, LowPriority: true})
	testenv.Check(b, pool.Prepare(b.Context(), guest))
	var taskCPU, normalCPU time.Duration
	for b.Loop() {
		normal := make([]*exec.Cmd, runtime.NumCPU())
		for i := range normal {
			normal[i] = exec.CommandContext(b.Context(), saveProgram(b, guest), "spin")
			normal[i].SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			testenv.Check(b, normal[i].Start())
		}
		taskCPU += runOn(b, pool, guest, box.Task{Args: []string{"spin"}, Limits: box.Limits{Time: 10 * time.Second}}).CPUTime
		for _, process := range normal {
			_ = process.Process.Kill()
			normalCPU += cpuOf(func() { _ = process.Wait() }) / time.Duration(len(normal))
		}
	}
	b.ReportMetric(100*float64(taskCPU)/float64(normalCPU), "%-of-normal")
}
