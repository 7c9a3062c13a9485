package dve

import (
	"fmt"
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
	for _, call := range allowed {
		f = append(f, jumpIfEqual(call, 0, 1), verdict(unix.SECCOMP_RET_ALLOW))
	}
	return append(f, fail(unix.ENOSYS)...)
}

func allow() filter { return filter{verdict(unix.SECCOMP_RET_ALLOW)} }

func fail(errno unix.Errno) filter { return filter{verdict(unix.SECCOMP_RET_ERRNO | uint32(errno))} }

// onlyIf goes on to then if the masked bits of an argument are one of values.
func onlyIf(arg int, mask uint32, values []uint32, then filter) filter {
	f := filter{load(uint32(argsOffset + 8*arg)), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}}
	for i, value := range values {
		f = append(f, jumpIfEqual(value, len(values)-i, 0))
	}
	return slices.Concat(f, fail(unix.EPERM), then)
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

func hasSeccomp() bool {
	action := uint32(unix.SECCOMP_RET_KILL_PROCESS)
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_ACTION_AVAIL, 0, uintptr(unsafe.Pointer(&action)))
	return errno == 0 && auditArch != 0
}

// install puts the calling thread under the filter for good.
func (f filter) install(flags uintptr) error {
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return fmt.Errorf("install the seccomp filter: %w", errno)
	} else if thread != 0 {
		return fmt.Errorf("thread %d did not take the seccomp filter", thread)
	}
	return nil
}
