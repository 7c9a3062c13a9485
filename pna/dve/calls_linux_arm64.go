package dve

import "golang.org/x/sys/unix"

const (
	auditArch      = unix.AUDIT_ARCH_AARCH64
	signalCount    = 64
	setNonBlocking = 0x5421 // FIONBIO

	setgroupsCall, setgidCall, setuidCall = unix.SYS_SETGROUPS, unix.SYS_SETGID, unix.SYS_SETUID
)

// The calls that map memory and control descriptors.
var mmapCalls, fcntlCalls = []uint32{unix.SYS_MMAP}, []uint32{unix.SYS_FCNTL}

var archCalls = []uint32{
	unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_GETRLIMIT,
}

var archTreeCalls []uint32
