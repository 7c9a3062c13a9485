package dve

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data. Boxes are little-endian, and an
// argument is judged by its low 32 bits, which are all that these calls read.
const (
	callOffset = 0
	archOffset = 4
	argsOffset = 16
)

// filter is a seccomp program, in classic BPF.
type filter []unix.SockFilter

// rule decides one system call.
type rule struct {
	call   uint32
	decide filter
}

// newFilter allows the listed calls and applies the rules. To a process under it
// every other call does not exist, which libraries know how to cope with.
func newFilter(allowed []uint32, rules []rule) filter {
	f := slices.Concat(
		filter{load(archOffset), jumpIfEqual(auditArch, 1, 0), verdict(unix.SECCOMP_RET_KILL_PROCESS)},
		filter{load(callOffset)})
	for _, r := range rules {
		f = append(append(f, jumpIfEqual(r.call, 0, len(r.decide))), r.decide...)
	}
	for group := range slices.Chunk(allowed, 200) { // a jump spans at most 255 instructions
		for i, call := range group {
			f = append(f, jumpIfEqual(call, len(group)-i, 0))
		}
		f = append(f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: 1}, verdict(unix.SECCOMP_RET_ALLOW))
	}
	return append(f, fail(unix.ENOSYS)...)
}

// ignoring has calls succeed and do nothing. It narrows a filter that is installed already.
func ignoring(calls ...uint32) filter {
	f := filter{load(callOffset)}
	for _, call := range calls {
		f = append(append(f, jumpIfEqual(call, 0, 1)), fail(0)...)
	}
	return append(f, allow()...)
}

// replace changes the values that a filter compares with. It serves a child that learns
// its process id only after the fork, so it neither allocates nor grows the stack.
//
//go:nosplit
//go:norace
func (f filter) replace(old, value uint32) {
	for i := range f {
		if f[i].Code == unix.BPF_JMP|unix.BPF_JEQ|unix.BPF_K && f[i].K == old {
			f[i].K = value
		}
	}
}

func allow() filter { return filter{verdict(unix.SECCOMP_RET_ALLOW)} }

func fail(errno unix.Errno) filter { return filter{verdict(unix.SECCOMP_RET_ERRNO | uint32(errno))} }

// onlyIf goes on to then if the masked bits of an argument are one of values.
func onlyIf(arg int, mask uint32, values []uint32, then filter) filter {
	return choose(arg, mask, values, then, unix.EPERM)
}

func choose(arg int, mask uint32, values []uint32, then filter, otherwise unix.Errno) filter {
	f := filter{load(uint32(argsOffset + 8*arg)), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}}
	for i, value := range values {
		f = append(f, jumpIfEqual(value, len(values)-i, 0))
	}
	return slices.Concat(f, fail(otherwise), then)
}

func allowIf(arg int, values ...uint32) filter { return onlyIf(arg, everyBit, values, allow()) }

const everyBit = 1<<32 - 1

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jumpIfEqual(value uint32, then, otherwise int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(then), Jf: uint8(otherwise)}
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

// hasSeccomp asks in the way that Linux has had since 3.5: a kernel with filters tries to read this one.
func hasSeccomp() bool {
	return errors.Is(unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, 0, 0, 0), unix.EFAULT) && auditArch != 0
}

func (f filter) program() *unix.SockFprog { return &unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]} }

// install puts the calling thread, and the processes that it forks, under the filter for good.
func (f filter) install() error {
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(f.program()))); errno != 0 {
		return fmt.Errorf("install the seccomp filter: %w", errno)
	}
	return nil
}

// installInProcess does so for every thread. Linux before 3.17 cannot, and the
// caller's goroutine then stays on the thread that has the filter.
func (f filter) installInProcess() error {
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(f.program())))
	switch {
	case errno == unix.ENOSYS:
		runtime.LockOSThread()
		return f.install()
	case errno != 0:
		return fmt.Errorf("install the seccomp filter: %w", errno)
	case thread != 0:
		return fmt.Errorf("thread %d did not take the seccomp filter", thread)
	}
	return nil
}
