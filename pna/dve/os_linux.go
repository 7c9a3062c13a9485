package dve

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

const engineThreads = 1

// ownCommand runs this binary again, even when it has been replaced on disk.
func ownCommand() (path string, args []string, err error) {
	const self, thread = "/proc/self/exe", "/proc/thread-self/exe"
	binary, err := os.Readlink(self)
	// qemu-user answers for the first link only. The kernel may not know how to
	// start a foreign binary, so children then go through the emulator too.
	if emulator, _ := os.Readlink(thread); strings.HasPrefix(filepath.Base(emulator), "qemu-") && emulator != binary {
		return thread, []string{"qemu", "-0", os.Args[0], binary}, err
	}
	return self, []string{os.Args[0]}, err
}

// childAttributes put a child out of the terminal's reach. The kernel kills an engine when
// its parent ends. A launcher has to notice that itself, and first kill its task.
func childAttributes(s setup) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if s.Role == launcherRole || s.Role == probeRole {
		attributes = s.Confinement.processAttributes()
	}
	// A session has a priority of its own, and any process may send SIGCONT to the others in it.
	attributes.Setsid = s.LowPriority || s.Confinement.usesGroup()
	attributes.Setpgid = !attributes.Setsid
	return attributes
}

// parentThread runs functions on a thread that never ends. To the kernel, a
// child's parent is the thread that started it.
var parentThread = sync.OnceValue(func() chan<- func() {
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
	parentThread() <- func() { started <- cmd.Start() }
	return <-started
}
