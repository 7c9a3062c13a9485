package dve

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_MIPSEL

// The calls that map memory and control descriptors.
var mmapCalls, fcntlCalls = []uint32{unix.SYS_MMAP, unix.SYS_MMAP2}, []uint32{unix.SYS_FCNTL, unix.SYS_FCNTL64}

var archCalls = []uint32{
	unix.SYS_OPEN, unix.SYS_CREAT, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_FSTAT, unix.SYS_ACCESS,
	unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_RENAME, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_EPOLL_WAIT,
	unix.SYS_STAT64, unix.SYS_LSTAT64, unix.SYS_FSTAT64, unix.SYS_FSTATAT64, unix.SYS__LLSEEK, unix.SYS_FTRUNCATE64,
	unix.SYS_SIGRETURN, unix.SYS__NEWSELECT, unix.SYS_FUTEX_TIME64, unix.SYS_PPOLL_TIME64,
	unix.SYS_CLOCK_GETTIME64, unix.SYS_CLOCK_GETRES_TIME64, unix.SYS_CLOCK_NANOSLEEP_TIME64,
	unix.SYS_GETRLIMIT, unix.SYS_CACHEFLUSH, unix.SYS_SET_THREAD_AREA,
}
