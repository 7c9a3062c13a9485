package dve_test

import (
	"bytes"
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

func descendantsOf(parent int) (all []int) {
	for _, child := range childrenOf(parent) {
		all = append(append(all, child), descendantsOf(child)...)
	}
	return all
}

func checkConfined(t *testing.T, pid, pool int) {
	if testenv.Must(syscall.Getpgid(pid)) == testenv.Must(syscall.Getpgid(pool)) {
		t.Error("a task is in the pool's process group, where Ctrl-C reaches it")
	}
	for process, want := range map[int]bool{pid: true, pool: false} {
		if group, err := os.ReadFile(fmt.Sprintf("/proc/%d/autogroup", process)); err == nil && strings.HasSuffix(string(group), " nice 19\n") != want {
			t.Errorf("process %d of pool %d is in %s", process, pool, group)
		}
	}
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if priority, _ := syscall.Getpriority(syscall.PRIO_PROCESS, id); 20-priority != 19 {
			t.Errorf("a thread has nice %d", 20-priority)
		}
		if class, _, _ := syscall.Syscall(syscall.SYS_IOPRIO_GET, 1, uintptr(id), 0); class>>13 != 3 {
			t.Errorf("a thread has I/O priority %#x, not the idle class", class)
		}
		if dve.NativeSupport() == nil && procStatus(id, "Seccomp") != "2" {
			t.Error("a thread has no seccomp filter")
		}
	}
}

// startHost returns a process with a pool, once its task spins. Its descendants come
// with the sandbox's own process first.
func startHost(t *testing.T, dir string, guest box.Program) (host *exec.Cmd, descendants []int) {
	script, want := "spin", 1
	if guest.Platform != box.WASI {
		want++
	} else {
		guest = builtin.Program() // at the lowest priority, a busy machine takes minutes to compile the guest
	}
	if guest.Platform != box.WASI && hasOwnRoot() {
		script, _ = daemon()
		script, want = script+" + spin", want+1
	}
	host = exec.CommandContext(t.Context(), ownBinary, append([]string{saveProgram(t, guest)}, strings.Fields(script)...)...)
	host.Env = []string{hostVariable + "=" + dir, kindVariable + "=" + os.Getenv(kindVariable)}
	host.Stdin = bytes.NewReader(make([]byte, 1<<20))
	stdout := testenv.Must(host.StdoutPipe())
	testenv.Check(t, host.Start())
	testenv.Must(io.ReadFull(stdout, make([]byte, 120<<10)))
	descendants = descendantsOf(host.Process.Pid)
	if len(descendants) != want {
		t.Fatalf("descendants %v, want %d", descendants, want)
	}
	return host, descendants
}

func TestNativeTreeEndsWithItsLauncher(t *testing.T) {
	host, descendants := startHost(t, t.TempDir(), nativeGuest(t))
	testenv.Check(t, syscall.Kill(descendants[0], syscall.SIGKILL))
	for _, pid := range descendants {
		awaitEnd(pid)
	}
	testenv.Check(t, host.Wait())
}

func TestAChildIsConfinedAndEndsWithItsParent(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		dir := t.TempDir()
		parent, descendants := startHost(t, dir, guest)
		for _, pid := range descendants[min(1, len(descendants)-1):] {
			checkConfined(t, pid, parent.Process.Pid)
		}

		newPool(t, dve.Options{Dir: dir}).Close()
		if kept, _ := os.ReadDir(dir); len(kept) != 1 {
			t.Errorf("beside a live pool, another left %v", kept)
		}
		testenv.Check(t, parent.Process.Kill())
		_ = parent.Wait()
		for _, pid := range descendants {
			awaitEnd(pid)
		}
		newPool(t, dve.Options{Dir: dir}).Close()
		if left, _ := os.ReadDir(dir); len(left) != 0 {
			t.Errorf("a killed pool's files stay: %v", left)
		}
	})
}

func TestASandboxThatDiedIdleIsReplaced(t *testing.T) {
	eachPlatform(t, func(t *testing.T, guest box.Program) {
		run(t, guest, "copy").wantOutput(t, "")
		for _, pid := range descendantsOf(os.Getpid()) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
			awaitEnd(pid)
		}
		for len(childrenOf(os.Getpid())) > 0 { // until the pool has seen it
			time.Sleep(time.Millisecond)
		}
		run(t, guest, "echo").wantOutput(t, "[]")
	})
}
