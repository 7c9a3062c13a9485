package dve

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const lowestNice = 19

// lowerOwnPriority puts this process behind the box's own software.
func lowerOwnPriority(s setup) error {
	raiseOOMScore()
	if err := errors.Join(lowerLimit(unix.RLIMIT_CORE, 0), lowerLimit(unix.RLIMIT_NOFILE, maxDescriptors)); err != nil || !s.LowPriority {
		return err
	}
	// Priority belongs to threads, and the process group is all of ours.
	if err := unix.Setpriority(unix.PRIO_PGRP, 0, lowestNice); err != nil {
		return fmt.Errorf("lower the priority: %w", err)
	}
	for _, thread := range namesIn("/proc/self/task") {
		id, _ := strconv.Atoi(thread)
		_, _, _ = unix.Syscall(unix.SYS_SCHED_SETSCHEDULER, uintptr(id), unix.SCHED_IDLE, uintptr(unsafe.Pointer(new(int32)))) // lower still
		lowerIOPriority(id)
	}
	lowerSessionPriority()
	return nil
}

// raiseOOMScore has the kernel kill this process and its children first when memory is short.
func raiseOOMScore() { _ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) }

// lowerIOPriority lets a thread, and what it forks, use a disk only when nothing else does. Zero is the calling thread.
func lowerIOPriority(thread int) {
	const whoProcess, classIdle = 1, 3 << 13
	_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, whoProcess, uintptr(thread), classIdle)
}

// lowerSessionPriority is for kernels with autogroups, which share the processor between sessions
// first, whatever the priority of their processes. It leaves alone a session that is not this process's own.
func lowerSessionPriority() {
	if session, _ := unix.Getsid(0); session != os.Getpid() {
		return
	}
	// Without root, the whole machine may do this only ten times a second.
	for range 200 {
		if err := os.WriteFile("/proc/self/autogroup", []byte(strconv.Itoa(lowestNice)), 0); !errors.Is(err, unix.EAGAIN) {
			return
		}
		time.Sleep(50 * time.Millisecond)
	}
}
