package dve

import (
	"os"
	"syscall"
	"time"
)

// childAttributes put a child out of the console's reach.
func childAttributes(s setup) *syscall.SysProcAttr {
	const idlePriorityClass = 0x40
	attributes := &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	if s.LowPriority {
		attributes.CreationFlags |= idlePriorityClass
	}
	return attributes
}

// lowerPriority has nothing to do: the child was started with its priority.
func lowerPriority(setup) error { return nil }

func awaitExit(parent int) {
	if process, err := os.FindProcess(parent); err == nil {
		_, _ = process.Wait()
	}
}

func ownCPUTime() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess()
	_ = syscall.GetProcessTimes(self, &created, &exited, &kernel, &user)
	ticks := func(t syscall.Filetime) int64 { return int64(t.HighDateTime)<<32 | int64(t.LowDateTime) }
	return time.Duration(ticks(kernel)+ticks(user)) * 100
}

func mapRegion(size int) []byte { return make([]byte, size) }

func unmapRegion([]byte) (gone bool) { return false }

// suspendProcess does nothing: Windows has no documented call for it.
func suspendProcess(*os.Process, bool) {}
