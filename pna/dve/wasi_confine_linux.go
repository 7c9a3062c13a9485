package dve

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const maxDescriptors = 2 * maxOpenFiles

// confineEngine holds a WASI guest that has broken out of WebAssembly.
// It uses whatever the kernel has.
func confineEngine(s setup) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := lowerOwnPriority(s); err != nil {
		return err
	}
	version, seccomp := landlockVersion(), hasSeccomp()
	if s.MaxLandlock > 0 {
		version = min(version, s.MaxLandlock)
	}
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
