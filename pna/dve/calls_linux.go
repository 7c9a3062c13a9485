//go:build amd64 || arm64 || arm || mipsle

package dve

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// harmlessCalls reach only the process itself and files that Landlock rules on.
// Left out are sockets, new processes, tracing, shared memory, and changes to a
// file's mode, owner and times, which Landlock does not see.
var harmlessCalls = slices.Concat(archCalls, []uint32{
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
	unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SETITIMER,
	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	// Facts
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID,
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_TIMES,
	unix.SYS_GETRUSAGE, unix.SYS_GETRANDOM, unix.SYS_SCHED_GETAFFINITY, unix.SYS_UNAME,
})

// sandboxFilter returns the filter for this process, with further rules.
func sandboxFilter(rules ...rule) filter {
	const (
		thread = unix.CLONE_THREAD | unix.CLONE_VM | unix.CLONE_FILES
		// RLIMIT_DATA counts neither stacks nor shared anonymous memory.
		mapKind = unix.MAP_SHARED | unix.MAP_ANONYMOUS | unix.MAP_GROWSDOWN | unix.MAP_HUGETLB
	)
	onlyItself := allowIf(0, uint32(os.Getpid()))
	// F_SETOWN is left out: it has the kernel signal any process.
	descriptorControl := allowIf(1, unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD,
		unix.F_GETFL, unix.F_SETFL, unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW)
	for _, call := range fcntlCalls {
		rules = append(rules, rule{call, descriptorControl})
	}
	for _, call := range mmapCalls {
		rules = append(rules, rule{call, onlyIf(3, mapKind, []uint32{0, unix.MAP_SHARED, unix.MAP_ANONYMOUS}, allow())})
	}
	return newFilter(harmlessCalls, append(rules,
		rule{unix.SYS_KILL, onlyItself},
		rule{unix.SYS_TKILL, onlyItself},
		rule{unix.SYS_TGKILL, onlyItself},
		rule{unix.SYS_CLONE, onlyIf(0, thread, []uint32{thread}, allow())},
		rule{unix.SYS_PRLIMIT64, allowIf(0, 0)},
		rule{unix.SYS_PRCTL, allowIf(0, unix.PR_SET_NAME, unix.PR_SET_VMA)},
		rule{unix.SYS_IOCTL, fail(unix.ENOTTY)},
		rule{unix.SYS_READLINKAT, fail(unix.EINVAL)}, // an image has no links
	))
}
