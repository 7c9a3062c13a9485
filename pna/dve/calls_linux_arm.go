package dve

import "golang.org/x/sys/unix"

const (
	auditArch      = unix.AUDIT_ARCH_ARM
	signalCount    = 64
	setNonBlocking = 0x5421 // FIONBIO

	setgroupsCall, setgidCall, setuidCall = unix.SYS_SETGROUPS32, unix.SYS_SETGID32, unix.SYS_SETUID32
)

// The calls that map memory and control descriptors.
var mmapCalls, fcntlCalls = []uint32{unix.SYS_MMAP2}, []uint32{unix.SYS_FCNTL, unix.SYS_FCNTL64}

var archCalls = []uint32{
	unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_FSTAT, unix.SYS_ACCESS,
	unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_RENAME, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_EPOLL_WAIT,
	unix.SYS_STAT64, unix.SYS_LSTAT64, unix.SYS_FSTAT64, unix.SYS_FSTATAT64, unix.SYS__LLSEEK, unix.SYS_FTRUNCATE64,
	unix.SYS_SIGRETURN, unix.SYS__NEWSELECT, unix.SYS_FUTEX_TIME64, unix.SYS_PPOLL_TIME64,
	unix.SYS_CLOCK_GETTIME64, unix.SYS_CLOCK_GETRES_TIME64, unix.SYS_CLOCK_NANOSLEEP_TIME64,
	unix.SYS_PSELECT6_TIME64, unix.SYS_RT_SIGTIMEDWAIT_TIME64, unix.SYS_TIMER_SETTIME64, unix.SYS_TIMER_GETTIME64,
	unix.SYS_PIPE, unix.SYS_PAUSE, unix.SYS_GETDENTS, unix.SYS_SIGACTION, unix.SYS_SIGPROCMASK,
	unix.SYS_GETGROUPS32, unix.SYS_GETRESUID32, unix.SYS_GETRESGID32,
	unix.SYS_UGETRLIMIT, unix.SYS_GETUID32, unix.SYS_GETEUID32, unix.SYS_GETGID32, unix.SYS_GETEGID32,
	0xf0002, 0xf0005, // cacheflush and set_tls, private to ARM
}

var archTreeCalls = []uint32{
	unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_GETPGRP, unix.SYS_READLINK, unix.SYS_SYMLINK, unix.SYS_LINK, unix.SYS_MKNOD,
	unix.SYS_CHMOD, unix.SYS_CHOWN, unix.SYS_LCHOWN, unix.SYS_UTIMES,
	unix.SYS_TRUNCATE64, unix.SYS_SENDFILE64, unix.SYS_STATFS64, unix.SYS_FSTATFS64, unix.SYS_UTIMENSAT_TIME64, unix.SYS_SEND, unix.SYS_RECV,
	unix.SYS_CHOWN32, unix.SYS_LCHOWN32, unix.SYS_FCHOWN32,
}
