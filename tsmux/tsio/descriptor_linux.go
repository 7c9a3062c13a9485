package tsio

import (
	"cmp"
	"syscall"
)

// withDescriptor does without File.Fd, which would end the file's deadlines.
func withDescriptor(conn syscall.Conn, call func(fd uintptr) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) { refusal = call(fd) })
	return cmp.Or(err, refusal)
}
