package dve

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// The calls that map memory and control descriptors.
var mmapCalls, fcntlCalls = []uint32{unix.SYS_MMAP}, []uint32{unix.SYS_FCNTL}

var archCalls = []uint32{
	unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_FSTAT, unix.SYS_ACCESS,
	unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_RENAME, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_EPOLL_WAIT,
	unix.SYS_NEWFSTATAT, unix.SYS_GETDENTS, unix.SYS_PIPE, unix.SYS_SELECT, unix.SYS_PAUSE, unix.SYS_ALARM,
	unix.SYS_TIME, unix.SYS_GETRLIMIT, unix.SYS_ARCH_PRCTL,
}
