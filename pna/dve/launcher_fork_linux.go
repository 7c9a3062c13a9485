package dve

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// script is the system calls that a child makes between fork and exec. Go's runtime does
// not work there, and [syscall.ForkExec] has no place for limits, Landlock or seccomp.
type script struct {
	calls []call
	held  []unsafe.Pointer // what the calls point to, which keeps it on the heap
	// ownFilter has pidMark wherever the child's process id belongs.
	ownFilter filter
}

// pidMark is above every process id.
const pidMark = 1<<31 - 2

type call struct {
	purpose  string
	number   uintptr
	args     [6]uintptr
	optional bool
}

// failedCall is what a child writes before it gives up.
type failedCall struct{ index, errno uint32 }

func (s *script) add(purpose string, number uintptr, args ...uintptr) {
	c := call{purpose: purpose, number: number}
	copy(c.args[:], args)
	s.calls = append(s.calls, c)
}

// try adds a call that may fail.
func (s *script) try(number uintptr, args ...uintptr) {
	s.add("", number, args...)
	s.calls[len(s.calls)-1].optional = true
}

// address returns an argument for a call, which is good as long as the script is.
func address[T any](s *script, value *T) uintptr {
	s.held = append(s.held, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

// text and texts take strings without a NUL.
func (s *script) text(text string) uintptr {
	pointer, _ := syscall.BytePtrFromString(text)
	return address(s, pointer)
}

func (s *script) texts(texts []string) uintptr {
	pointers, _ := syscall.SlicePtrFromStrings(texts)
	return address(s, &pointers[0])
}

// limit lowers a resource limit, if it is higher.
func (s *script) limit(resource int, value int64) {
	var limit unix.Rlimit
	_ = unix.Getrlimit(resource, &limit)
	limit.Max = min(limit.Max, uint64(value))
	limit.Cur = limit.Max
	s.add("set a resource limit", unix.SYS_PRLIMIT64, 0, uintptr(resource), address(s, &limit))
}

func (s *script) installFilter(f filter) {
	s.add("install the seccomp filter", unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, address(s, f.program()))
}

// fork starts a child that makes the calls, and exits if the last one returns. It writes
// a call that fails to the descriptor. The process must have no signal handlers.
//
// The child has one thread, so this neither allocates nor grows the stack.
//
//go:noinline
//go:nosplit
//go:norace
//go:nocheckptr
func (s *script) fork(failures uintptr) (int, syscall.Errno) {
	if result := vfork(); result != 0 {
		return max(result, 0), syscall.Errno(max(-result, 0))
	}
	pid, _, _ := syscall.RawSyscall6(unix.SYS_GETPID, 0, 0, 0, 0, 0, 0)
	s.ownFilter.replace(pidMark, uint32(pid))
	for i := range s.calls {
		c := &s.calls[i]
		_, _, errno := syscall.RawSyscall6(c.number, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], c.args[5])
		if errno != 0 && !c.optional {
			failed := failedCall{uint32(i), uint32(errno)}
			_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, failures, uintptr(unsafe.Pointer(&failed)), unsafe.Sizeof(failed), 0, 0, 0)
			break
		}
	}
	for {
		_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
}

// removeSignalHandlers makes fork safe. It also puts the first process of a PID namespace
// out of its tasks' reach, since the kernel drops the signals that it has no handler for.
func removeSignalHandlers() {
	var byDefault [8]uint64 // a struct sigaction, whose layout follows the architecture
	for signal := range uintptr(signalCount) {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal+1, uintptr(unsafe.Pointer(&byDefault)), 0, signalCount/8, 0, 0)
	}
}
