//go:build unix

package dve

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func ownCPUTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used)
	return time.Duration(used.Nano())
}

// mapRegion returns zeroed memory that costs nothing until it is touched, or nil.
func mapRegion(size int) []byte {
	region, _ := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	return region
}

func unmapRegion(region []byte) (gone bool) { return unix.Munmap(region) == nil }

func suspendSignal(frozen bool) unix.Signal {
	if frozen {
		return unix.SIGSTOP
	}
	return unix.SIGCONT
}

func suspendProcess(process *os.Process, frozen bool) { _ = process.Signal(suspendSignal(frozen)) }
