//go:build unix && !linux

package dve

import (
	"os"
	"syscall"
	"time"
)

// childAttributes put a child out of the terminal's reach.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func awaitExit(parent int) {
	for os.Getppid() == parent {
		time.Sleep(250 * time.Millisecond)
	}
}
