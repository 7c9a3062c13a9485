package dve

import "golang.org/x/sys/unix"

const (
	auditArch      = unix.AUDIT_ARCH_X86_64
	signalCount    = 64
	setNonBlocking = 0x5421 // FIONBIO

	setgroupsCall, setgidCall, setuidCall = unix.SYS_SETGROUPS, unix.SYS_SETGID, unix.SYS_SETUID
)

// The calls that map memory and control descriptors.
var mmapCalls, fcntlCalls = []uint32{unix.SYS_MMAP}, []uint32{unix.SYS_FCNTL}

var archCalls = []uint32{
	unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_FSTAT, unix.SYS_ACCESS,
	unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_RENAME, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_EPOLL_WAIT,
	unix.SYS_NEWFSTATAT, unix.SYS_GETDENTS, unix.SYS_PIPE, unix.SYS_SELECT, unix.SYS_PAUSE, unix.SYS_ALARM,
	unix.SYS_TIME, unix.SYS_GETRLIMIT, unix.SYS_ARCH_PRCTL,
}

var archTreeCalls = []uint32{
	unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_GETPGRP, unix.SYS_READLINK, unix.SYS_SYMLINK, unix.SYS_LINK, unix.SYS_MKNOD,
	unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIMES,
}
