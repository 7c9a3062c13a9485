package dve_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/pna/dve"
)

func saveProgram(t testing.TB, program box.Program) string {
	path := filepath.Join(t.TempDir(), "program")
	testenv.Check(t, os.WriteFile(path, program.Code.Bytes, 0o700))
	return path
}

// wantConfined checks that an act is refused, and that it is the sandbox that
// refuses: the same act works outside.
func wantConfined(t *testing.T, script string, between func()) {
	t.Helper()
	guest := nativeGuest(t)
	run(t, guest, script).wantRefused(t, script)
	between()
	if output, err := exec.Command(saveProgram(t, guest), strings.Fields(script)...).CombinedOutput(); err != nil {
		t.Errorf("%s fails outside the sandbox too: %s", script, output)
	}
}

func TestNativeHasNoSocket(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer udp.Close()
	addresses := []net.Addr{tcp.Addr(), udp.LocalAddr()}
	for _, name := range []string{filepath.Join(t.TempDir(), "s"), fmt.Sprint("@oddci-test-", os.Getpid())} {
		local, err := net.Listen("unix", name)
		testenv.Check(t, err)
		defer local.Close()
		addresses = append(addresses, local.Addr())
	}
	for _, address := range addresses {
		wantConfined(t, fmt.Sprint("dial ", address.Network(), " ", address), func() {})
	}
	wantConfined(t, "listen", func() {})
}

func TestNativeLocalSocketsCountAsMemory(t *testing.T) {
	if needOwnRoot(t); os.Getenv(kindVariable) == "chroot-only" {
		run(t, nativeGuest(t), "queue 1 0").wantRefused(t, "a socket without a network namespace")
		return
	}
	run(t, nativeGuest(t), "queue 1 0").wantOutput(t, "")
	task := act("queue 120 1000000")
	task.Limits = box.Limits{Memory: 24 << 20, Time: time.Minute}
	runOn(t, shared, nativeGuest(t), task).wantFault(t, box.OutOfMemory)
}

func TestNativeReachesNoOtherProcess(t *testing.T) {
	guest := nativeGuest(t)
	for _, script := range []string{"kill %d", "tgkill %d", "renice %d", "own %d", "limit %d", "read /proc/%d/environ", "trace %d"} {
		other := exec.CommandContext(t.Context(), saveProgram(t, guest), "sleep", "1000000")
		testenv.Check(t, other.Start())
		script = fmt.Sprintf(script, other.Process.Pid)
		untouched := func() {
			if state := procStatus(other.Process.Pid, "State"); state[0] != 'S' && state[0] != 'R' && state[0] != 'D' {
				t.Errorf("after %s the other process is %s", script, state)
			}
		}
		if strings.HasPrefix(script, "trace") { // many systems forbid it outside as well
			run(t, guest, script).wantRefused(t, script)
			untouched()
		} else {
			wantConfined(t, script, untouched)
		}
		_ = other.Process.Signal(syscall.SIGKILL)
		_ = other.Wait()
	}
	run(t, guest, "ring").wantOutput(t, "user defined signal 1")
	run(t, guest, "die").wantFault(t, box.Crashed)
}

func TestNativeWithoutARootIsOneProcess(t *testing.T) {
	if needNative(t); hasOwnRoot() {
		t.Skip("tasks have a root of their own")
	}
	for _, script := range []string{"spawn", "exec", "detach", "stay"} {
		wantConfined(t, script, func() {})
	}
}

func TestNativeInheritsNoDescriptor(t *testing.T) {
	guest, dir := nativeGuest(t), testenv.Must(os.Open(t.TempDir()))
	defer dir.Close()
	inherited := testenv.Must(unix.FcntlInt(dir.Fd(), unix.F_DUPFD, 100))
	defer unix.Close(inherited)
	script := fmt.Sprint("enter ", inherited)
	runOn(t, newPool(t, dve.Options{AllowNative: true}), guest, act(script)).wantRefused(t, script)
}

func TestNativeHasNoPrivilege(t *testing.T) {
	guest := nativeGuest(t)
	for _, script := range []string{"chroot $TMPDIR", "unshare", "device $TMPDIR/null", "urgent"} {
		run(t, guest, script).wantRefused(t, script)
	}
	if hasOwnRoot() {
		run(t, guest, "root").wantOutput(t, "false")
		run(t, guest, "become 0").wantRefused(t, "become 0")
	}
}

func TestNativeLimitsHoldForTheWholeTree(t *testing.T) {
	needOwnRoot(t)
	guest := nativeGuest(t)
	limited := func(script string) result {
		task := act(script)
		task.Limits.Memory = 100 << 20
		return runOn(t, shared, guest, task)
	}
	limited("fork 4 eat 30 ++ sleep 1000000 + sleep 1000000").wantFault(t, box.OutOfMemory)
	limited("fork 2 eat 20 ++ sleep 150 + join").wantOutput(t, "")
	run(t, guest, "fork 4 threads 256 ++ sleep 1000000 + sleep 1000000").wantFault(t, box.OutOfMemory)
	run(t, guest, "fork 3 litter hide 3 ++ sleep 1000000 + sleep 1000000").wantFault(t, box.TooMuchOutput)
	run(t, guest, "write /tmp/a 1200000 + write /dev/shm/a 1200000").wantFault(t, box.TooMuchOutput)
	run(t, guest, "write /tmp/a 1200000 + write /dev/shm/a 800000").wantOutput(t, "")
	run(t, guest, "pass").wantRefused(t, "sending a descriptor")

	alone, forked := run(t, guest, "count 50000000"), run(t, guest, "fork 4 count 50000000 + join")
	if forked.CPUTime < 2*alone.CPUTime {
		t.Errorf("four children took %v of CPU, and one process %v", forked.CPUTime, alone.CPUTime)
	}
}

// runningWith lists the processes that have the word among their arguments.
func runningWith(word string) (pids []int) {
	all, _ := os.ReadDir("/proc")
	for _, entry := range all {
		pid, _ := strconv.Atoi(entry.Name())
		if args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); pid > 0 && strings.Contains(string(args), "\x00"+word+"\x00") {
			pids = append(pids, pid)
		}
	}
	return pids
}

// daemon starts a grandchild in a new session, which lets go of its streams and loses its parent.
func daemon() (script, mark string) {
	mark = strconv.Itoa(1e9 + rand.IntN(1e9))
	return "fork 1 daemon " + mark + " + join", mark
}

func TestNativeTreeEndsWithItsTask(t *testing.T) {
	needOwnRoot(t)
	for _, ending := range []string{"copy", "copy + die", "copy + flood", "sleep 1000000"} {
		script, mark := daemon()
		ctx, cancel := context.WithCancel(t.Context())
		input, inputEnd := io.Pipe()
		task, seen := act(script+" + echo + "+ending), 0
		task.Limits.Output, task.Stdin = 2, input
		task.Stdout = writerFunc(func([]byte) {
			// A process that has just started shows no arguments until the kernel has loaded its program.
			for end := time.Now().Add(10 * time.Second); seen < 2 && time.Now().Before(end); {
				seen = len(runningWith(mark))
			}
			inputEnd.Close()
			if strings.Contains(ending, "sleep") {
				cancel()
			}
		})
		_, _ = shared.Run(ctx, nativeGuest(t), task)
		cancel()
		if left := runningWith(mark); seen != 2 || len(left) > 0 {
			t.Errorf("%s: %d processes ran, and %v are left", ending, seen, left)
		}
	}
}

func TestNativeLeavesNothingForTheNextTask(t *testing.T) {
	needOwnRoot(t)
	guest := nativeGuest(t)
	run(t, guest, "mkdir /tmp/a/b + lock /tmp/a + symlink /task /tmp/link + write /dev/shm/a 1").wantOutput(t, "")
	run(t, guest, "lock /tmp")
	run(t, guest, "lock /dev/shm")
	run(t, guest, "list /tmp + list /dev/shm + write /tmp/a 1 + write /dev/shm/a 1").wantOutput(t, ". . ")
	for _, script := range []string{"write /a 1", "write /dev/a 1", "write /.task/a 1", "write /.task/root/a 1", "write /proc/a 1"} {
		run(t, guest, script).wantRefused(t, script)
	}
}

func TestNativeCannotReachItsLauncher(t *testing.T) {
	needOwnRoot(t)
	guest, secret := nativeGuest(t), filepath.Join(writeTree(t, map[string]string{"secret": "kept"}), "secret")
	run(t, guest, "pester + echo").wantOutput(t, "[]")
	for _, script := range []string{"read /proc/1/root" + secret, "read /proc/1/environ"} { // in its root, that is the launcher
		run(t, guest, script).wantRefused(t, script)
	}
}

func TestNativeChangesNoMetadata(t *testing.T) {
	path := filepath.Join(writeTree(t, map[string]string{"file": ""}), "file")
	wantConfined(t, "chmod "+path, func() {})
	wantConfined(t, "touch "+path, func() {})
}

func TestNativeCannotGetAroundLimits(t *testing.T) {
	guest := nativeGuest(t)
	wantConfined(t, "share", func() {})
	run(t, guest, "unlimit").wantRefused(t, "unlimit")
	run(t, guest, "map 40 + sleep 1000000").wantFault(t, box.TooMuchOutput)
	run(t, guest, "threads 1030 + sleep 1000000").wantFault(t, box.OutOfMemory)
	run(t, guest, "threads 20 + sleep 30").wantOutput(t, "")
}

func TestNativeNeedsTheOwnersConsent(t *testing.T) {
	if _, err := newPool(t, dve.Options{}).Run(t.Context(), nativeGuest(t), act("echo")); err == nil {
		t.Error("it ran")
	}
}
