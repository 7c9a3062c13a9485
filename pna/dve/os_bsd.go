//go:build unix && !linux

package dve

import (
	"os"
	"syscall"
	"time"
)

// childAttributes put a child out of the terminal's reach.
func childAttributes(setup) *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func awaitExit(parent int) {
	for os.Getppid() == parent {
		time.Sleep(250 * time.Millisecond)
	}
}

func lowerPriority(s setup) error {
	if !s.LowPriority {
		return nil
	}
	return syscall.Setpriority(syscall.PRIO_PROCESS, 0, 19)
}
