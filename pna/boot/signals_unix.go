//go:build unix

package boot

import (
	"os"
	"syscall"
)

// The signals by which an owner pauses a box and resumes it. They are nil on Windows.
var (
	PauseSignal  os.Signal = syscall.SIGUSR1
	ResumeSignal os.Signal = syscall.SIGUSR2
)
