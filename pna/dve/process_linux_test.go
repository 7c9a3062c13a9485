package dve_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/builtin"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func procStatus(pid int, field string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func childrenOf(parent int) (children []int) {
	all, _ := os.ReadDir("/proc")
	for _, entry := range all {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && procStatus(pid, "PPid") == strconv.Itoa(parent) {
			children = append(children, pid)
		}
	}
	return children
}

// awaitEnd has no deadline of its own: the test's is the one.
func awaitEnd(pid int) {
	for state := "R"; state != "" && state[0] != 'Z'; state = procStatus(pid, "State") {
		time.Sleep(time.Millisecond)
	}
}

func TestAChildIsConfinedAndEndsWithItsParent(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		dir := t.TempDir()
		parent := exec.CommandContext(t.Context(), os.Args[0], saveProgram(t, guest), "spin")
		parent.Env = []string{hostVariable + "=" + dir}
		stdout, err := parent.StdoutPipe()
		testenv.Check(t, err)
		testenv.Check(t, parent.Start())
		_, err = io.ReadFull(stdout, make([]byte, 120<<10)) // by now it spins
		testenv.Check(t, err)

		children := childrenOf(parent.Process.Pid)
		if len(children) != 1 {
			t.Fatalf("children %v", children)
		}
		if group, _ := syscall.Getpgid(children[0]); group != children[0] {
			t.Error("the child is in its parent's process group, where Ctrl-C reaches it")
		}
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", children[0]))
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if priority, _ := syscall.Getpriority(syscall.PRIO_PROCESS, id); 20-priority != 19 {
				t.Errorf("a thread has nice %d", 20-priority)
			}
			if dve.NativeSupport() == nil && procStatus(id, "Seccomp") != "2" {
				t.Error("a thread has no seccomp filter")
			}
		}

		newPool(t, dve.Options{Dir: dir}).Close()
		if kept, _ := os.ReadDir(dir); len(kept) != 1 {
			t.Errorf("beside a live pool, another left %v", kept)
		}
		testenv.Check(t, parent.Process.Kill())
		_ = parent.Wait()
		awaitEnd(children[0])
		newPool(t, dve.Options{Dir: dir}).Close()
		if left, _ := os.ReadDir(dir); len(left) != 0 {
			t.Errorf("a killed pool's files stay: %v", left)
		}
	})
}

func TestASandboxThatDiedIdleIsReplaced(t *testing.T) {
	run(t, builtin.Program(), "").wantOutput(t, "")
	for _, child := range childrenOf(os.Getpid()) {
		testenv.Check(t, syscall.Kill(child, syscall.SIGKILL))
		for procStatus(child, "State") != "" {
			time.Sleep(time.Millisecond)
		}
	}
	runOn(t, shared, builtin.Program(), box.Task{Stdin: strings.NewReader("again")}).wantOutput(t, "again")
}
