package dve

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const engineThreads = 1

// ownExecutable holds even when the binary has been replaced on disk.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

// childAttributes put a child out of the terminal's reach, and have the kernel
// kill it when its parent ends.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func followParent() {}

// lastingThread runs functions on a thread that never ends. To the kernel, a
// child's parent is the thread that started it.
var lastingThread = sync.OnceValue(func() chan<- func() {
	calls := make(chan func())
	go func() {
		runtime.LockOSThread()
		for call := range calls {
			call()
		}
	}()
	return calls
})

func startChild(cmd *exec.Cmd) error {
	started := make(chan error)
	lastingThread() <- func() { started <- cmd.Start() }
	return <-started
}

func sampleProcess(pid int) (s sample) {
	var used unix.Timespec
	cpuClock := int32(^pid<<3 | 2) // as clock_getcpuclockid computes it
	if unix.ClockGettime(cpuClock, &used) == nil {
		s.cpuTime = time.Duration(used.Nano())
	}
	if pages, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err == nil {
		var mapped, resident int64
		_, _ = fmt.Sscan(string(pages), &mapped, &resident)
		s.memory = resident * int64(os.Getpagesize())
	}
	return s
}
