// Package hostfault tells the errors of a machine that is short of something, or
// whose disk fails, from those of a program or a configuration.
package hostfault

import (
	"errors"
	"syscall"
)

// Errno returns the system's error within err if it is such a fault, and otherwise 0.
func Errno(err error) syscall.Errno {
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EIO, syscall.ENOMEM, syscall.EAGAIN, syscall.EMFILE, syscall.ENFILE:
		return errno
	}
	return 0
}

// IsShortage reports whether err is a want of memory or descriptors, which says nothing of the disk.
func IsShortage(err error) bool {
	errno := Errno(err)
	return errno == syscall.ENOMEM || errno == syscall.EAGAIN || errno == syscall.EMFILE || errno == syscall.ENFILE
}

// Is reports whether err is such a fault, which may pass.
func Is(err error) bool { return Errno(err) != 0 }
