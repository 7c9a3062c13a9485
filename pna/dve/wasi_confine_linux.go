package dve

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	lowestNice     = 19
	maxDescriptors = 2 * maxOpenFiles
)

// confineEngine holds a WASI guest that has broken out of WebAssembly.
// It uses whatever the kernel has.
func confineEngine(s setup) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := lowerOwnPriority(s); err != nil {
		return err
	}
	version, seccomp := landlockVersion(), hasSeccomp()
	if version == 0 && !seccomp {
		return nil
	}
	if err := setNoNewPrivileges(); err != nil {
		return err
	}
	if version > 0 {
		rules, err := newRuleset(version, grants{readRights: s.Read, writeRights: s.Write})
		if err != nil {
			return err
		}
		if err := rules.restrictProcess(); err != nil {
			return err
		}
	}
	if !seccomp {
		return nil
	}
	// os.Root reads the links in common data to follow them.
	return singleProcessFilter(uint32(os.Getpid()), rule{unix.SYS_READLINKAT, allow()}).installInProcess()
}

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
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: lowestNice}, 0) // lower still, where it exists
	}
	return nil
}

// raiseOOMScore has the kernel kill this process and its children first when memory is short.
func raiseOOMScore() { _ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) }

func lowerLimit(resource int, value int64) error {
	var limit unix.Rlimit
	err := unix.Getrlimit(resource, &limit)
	if err == nil {
		limit.Max = min(limit.Max, uint64(value))
		limit.Cur = limit.Max
		err = unix.Setrlimit(resource, &limit)
	}
	if err != nil {
		return fmt.Errorf("set resource limit %d: %w", resource, err)
	}
	return nil
}

// setNoNewPrivileges is what Landlock and seccomp ask of a thread first.
func setNoNewPrivileges() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}
