//go:build amd64 || arm64 || arm || mipsle

package dve

import (
	"slices"

	"golang.org/x/sys/unix"
)

// basicCalls reach only the process itself and files that Landlock rules on.
// Left out are sockets, new processes, tracing, shared memory, and changes to a
// file's mode, owner and times, which Landlock does not see.
var basicCalls = slices.Concat(archCalls, []uint32{
	// Files
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64,
	unix.SYS_PREADV, unix.SYS_PWRITEV, unix.SYS_LSEEK, unix.SYS_OPENAT, unix.SYS_CLOSE,
	unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_GETDENTS64,
	unix.SYS_GETCWD, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_UMASK,
	unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2,
	unix.SYS_FTRUNCATE, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FLOCK, unix.SYS_DUP, unix.SYS_DUP3,
	// Waiting
	unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_RESTART_SYSCALL,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
	unix.SYS_PIPE2, unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_SCHED_YIELD,
	// Memory
	unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MSYNC,
	// Its own signals, timers and threads
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK,
	unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_RT_SIGPENDING, unix.SYS_SETITIMER, unix.SYS_GETITIMER,
	unix.SYS_TIMER_CREATE, unix.SYS_TIMER_SETTIME, unix.SYS_TIMER_GETTIME, unix.SYS_TIMER_DELETE,
	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	// Facts
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_TIMES,
	unix.SYS_GETRUSAGE, unix.SYS_GETRANDOM, unix.SYS_SCHED_GETAFFINITY, unix.SYS_UNAME,
	unix.SYS_SYSINFO, unix.SYS_GETPPID, unix.SYS_GETGROUPS, unix.SYS_GETRESUID, unix.SYS_GETRESGID, unix.SYS_GETCPU,
})

// treeCalls are safe only in a root directory and under a user or PID namespace of the
// task's own: they reach any process that it may signal, and any file that it owns.
var treeCalls = slices.Concat(archTreeCalls, []uint32{
	// Processes
	unix.SYS_EXECVE, unix.SYS_EXECVEAT, unix.SYS_WAIT4, unix.SYS_WAITID, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL,
	unix.SYS_SETPGID, unix.SYS_SETSID, unix.SYS_GETPGID, unix.SYS_GETSID, unix.SYS_GETPRIORITY,
	// Files
	unix.SYS_READLINKAT, unix.SYS_SYMLINKAT, unix.SYS_LINKAT, unix.SYS_MKNODAT, unix.SYS_TRUNCATE, unix.SYS_SENDFILE,
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_STATFS, unix.SYS_FSTATFS,
	// Socket pairs. With sendmsg, a descriptor in transit could hide a deleted file from the limit on disk.
	unix.SYS_SENDTO, unix.SYS_RECVFROM, unix.SYS_RECVMSG, unix.SYS_SHUTDOWN,
	unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT,
	// Giving up privileges, as a launcher's child does. Without capabilities they gain nothing.
	unix.SYS_CHROOT, unix.SYS_CAPSET, unix.SYS_LANDLOCK_RESTRICT_SELF, setgroupsCall, setgidCall, setuidCall,
})

// commonRules apply to every sandbox.
func commonRules() []rule {
	// RLIMIT_DATA counts neither stacks nor shared anonymous memory.
	const mapKind = unix.MAP_SHARED | unix.MAP_ANONYMOUS | unix.MAP_GROWSDOWN | unix.MAP_HUGETLB
	rules := []rule{
		{unix.SYS_PRLIMIT64, allowIf(0, 0)},
		{unix.SYS_IOCTL, choose(1, everyBit, []uint32{setNonBlocking, unix.TIOCINQ}, allow(), unix.ENOTTY)},
		{unix.SYS_FALLOCATE, fail(unix.EOPNOTSUPP)}, // it could take room beyond a file's size
	}
	// F_SETOWN is left out: it has the kernel signal any process.
	descriptorControl := allowIf(1, unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD,
		unix.F_GETFL, unix.F_SETFL, unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW)
	for _, call := range fcntlCalls {
		rules = append(rules, rule{call, descriptorControl})
	}
	for _, call := range mmapCalls {
		rules = append(rules, rule{call, onlyIf(3, mapKind, []uint32{0, unix.MAP_SHARED, unix.MAP_ANONYMOUS}, allow())})
	}
	return rules
}

// singleProcessFilter lets a process have threads, and reach no other process. Further rules come first.
func singleProcessFilter(pid uint32, more ...rule) filter {
	const thread = unix.CLONE_THREAD | unix.CLONE_VM | unix.CLONE_FILES
	onlyItself := allowIf(0, pid)
	return newFilter(basicCalls, slices.Concat(commonRules(), more, []rule{
		{unix.SYS_KILL, onlyItself},
		{unix.SYS_TKILL, onlyItself},
		{unix.SYS_TGKILL, onlyItself},
		{unix.SYS_CLONE, onlyIf(0, thread, []uint32{thread}, allow())},
		{unix.SYS_PRCTL, allowIf(0, unix.PR_SET_NAME, unix.PR_SET_VMA)},
		{unix.SYS_READLINKAT, fail(unix.EINVAL)}, // Landlock would let it read the box's links
	}))
}

// processTreeFilter is for a task with a root of its own, and for the thread that forks it.
// With a network namespace too, the only local sockets that it can name are its own.
func processTreeFilter(ownNetwork bool) filter {
	const (
		namespaces = unix.CLONE_NEWNS | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
		// The threads of a process share their descriptors, so one list shows them all.
		thread     = unix.CLONE_THREAD | unix.CLONE_FILES
		socketType = 0xf
	)
	// A datagram socket could send to any address.
	localStream := onlyIf(1, socketType, []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allowIf(0, unix.AF_UNIX))
	rules := append(commonRules(),
		rule{unix.SYS_CLONE, onlyIf(0, namespaces|thread, []uint32{0, thread}, allow())},
		rule{unix.SYS_SOCKETPAIR, localStream},
		rule{unix.SYS_CLOSE_RANGE, allowIf(2, 0, unix.CLOSE_RANGE_CLOEXEC)},
		rule{unix.SYS_PRCTL, allowIf(0, unix.PR_SET_NAME, unix.PR_GET_NAME, unix.PR_SET_VMA, unix.PR_SET_PDEATHSIG, unix.PR_SET_SECCOMP)},
		rule{unix.SYS_SETPRIORITY, onlyIf(0, everyBit, []uint32{unix.PRIO_PROCESS}, allowIf(1, 0))},
		rule{unix.SYS_SCHED_SETSCHEDULER, onlyIf(0, everyBit, []uint32{0}, allowIf(1, unix.SCHED_IDLE))})
	for _, call := range []uint32{
		unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
		unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR, unix.SYS_FLISTXATTR,
	} {
		rules = append(rules, rule{call, fail(unix.EOPNOTSUPP)}) // programs that copy files expect this error
	}
	allowed := slices.Concat(basicCalls, treeCalls)
	if ownNetwork {
		rules = append(rules, rule{unix.SYS_SOCKET, localStream},
			rule{unix.SYS_SETSOCKOPT, onlyIf(1, everyBit, []uint32{unix.SOL_SOCKET}, allowIf(2, unix.SO_REUSEADDR))})
		allowed = append(allowed, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_CONNECT, unix.SYS_ACCEPT, unix.SYS_ACCEPT4)
	}
	return newFilter(allowed, rules)
}
