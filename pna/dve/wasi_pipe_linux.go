package dve

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func linkToPool() *link { return newLink(rawStdio{}, rawStdio{}) }

// rawStdio makes its calls without telling Go's scheduler, which has nothing else to
// run in a sandbox, yet would wake its monitor thread for each task of a quick succession.
type rawStdio struct{}

func (rawStdio) Read(b []byte) (int, error) {
	stdin, shortWait := unix.PollFd{Fd: int32(unix.Stdin), Events: unix.POLLIN}, unix.NsecToTimespec(int64(5*time.Millisecond))
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&stdin)), 1, uintptr(unsafe.Pointer(&shortWait)), 0, 0, 0)
	if stdin.Revents&unix.POLLIN != 0 {
		if n := rawTransfer(unix.SYS_READ, unix.Stdin, b); n > 0 {
			return n, nil
		}
	}
	return os.Stdin.Read(b) // a long wait, which the monitor may sleep through
}

func (rawStdio) Write(b []byte) (int, error) {
	n := rawTransfer(unix.SYS_WRITE, unix.Stdout, b)
	if n == len(b) {
		return n, nil
	}
	rest, err := os.Stdout.Write(b[n:])
	return n + rest, err
}

// rawTransfer returns the bytes that a read or a write has moved. The ordinary call finds any error again.
func rawTransfer(call uintptr, fd int, b []byte) int {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b)))
	if errno != 0 {
		return 0
	}
	return int(n)
}
