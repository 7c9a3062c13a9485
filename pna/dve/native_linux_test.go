package dve_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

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

func TestNativeCanLeaveNothingRunning(t *testing.T) {
	for _, script := range []string{"spawn", "exec", "detach", "stay"} {
		wantConfined(t, script, func() {})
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
	run(t, guest, "threads 1100 + sleep 1000000").wantFault(t, box.OutOfMemory)
	run(t, guest, "threads 20 + sleep 30").wantOutput(t, "")
}

func TestNativeNeedsTheOwnersConsent(t *testing.T) {
	if _, err := newPool(t, dve.Options{}).Run(t.Context(), nativeGuest(t), act("echo")); err == nil {
		t.Error("it ran")
	}
}
