//go:build !amd64

package dve

import "syscall"

// vfork returns the child's id, zero in the child, or an errno below zero. Sharing a stack
// takes assembly, so here it is a plain fork.
//
//go:nosplit
//go:norace
func vfork() (result int) {
	pid, _, errno := syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if errno != 0 {
		return -int(errno)
	}
	return int(pid)
}
