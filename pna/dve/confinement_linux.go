package dve

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// nobody is a task's user and group within a user namespace.
const nobody = 65534

func bestConfinement() (confinement, error) {
	if !mainCalled.Load() { // so no probe can be started
		return landlockOnly()
	}
	return probedConfinement()
}

// probedConfinement tries each kind in a child. Nothing less tells, since containers and
// security modules refuse namespaces and mounts that the kernel has.
var probedConfinement = sync.OnceValues(func() (confinement, error) {
	for _, c := range ownRootKinds() {
		if c.works() {
			return c, nil
		}
	}
	return landlockOnly()
})

// ownRootKinds lists the ways to a root of the task's own that may work here, the best first.
func ownRootKinds() (kinds []confinement) {
	c := confinement{OwnRoot: true, Namespaces: unix.CLONE_NEWNS}
	for name, flag := range map[string]uintptr{"pid": unix.CLONE_NEWPID, "net": unix.CLONE_NEWNET, "ipc": unix.CLONE_NEWIPC, "uts": unix.CLONE_NEWUTS} {
		if _, err := os.Lstat("/proc/self/ns/" + name); err == nil {
			c.Namespaces |= flag
		}
	}
	if version := landlockVersion(); version >= landlockRefer { // before that no file can move to another directory
		c.Landlock = version
	}
	if os.Geteuid() == 0 {
		kinds = append(kinds, c)
	}
	if c.has(unix.CLONE_NEWPID) { // the task has our user, so nothing else would stop its signals
		c.Namespaces |= unix.CLONE_NEWUSER
		kinds = append(kinds, c)
	}
	return kinds
}

func landlockOnly() (confinement, error) {
	const others = "native images need root, user namespaces or Landlock"
	version := landlockVersion()
	switch {
	case !hasSeccomp():
		return confinement{}, fmt.Errorf("native images need seccomp filters, which are not available on this %s kernel", runtime.GOARCH)
	case version == 0:
		return confinement{}, errors.New(others + ", and this process can use none of them")
	case version < landlockTruncate:
		return confinement{}, fmt.Errorf("%s version %d (Linux 6.2), and this process has only version %d", others, landlockTruncate, version)
	}
	return confinement{Landlock: version}, nil
}

func (c confinement) has(namespace uintptr) bool { return c.Namespaces&namespace != 0 }

// usesGroup reports whether only their process group holds a task's processes together.
func (c confinement) usesGroup() bool { return c.OwnRoot && !c.has(unix.CLONE_NEWPID) }

// changesUser reports whether tasks get another user than the launcher's, which is root.
func (c confinement) changesUser() bool { return c.OwnRoot && !c.has(unix.CLONE_NEWUSER) }

func (c confinement) works() bool {
	probe, err := Options{}.childCommand(setup{Role: probeRole, Confinement: c})
	return hasSeccomp() && err == nil && probe.Run() == nil
}

func engineWalls() (walls []string) {
	if hasSeccomp() {
		walls = append(walls, "seccomp")
	}
	return appendLandlock(walls, landlockVersion())
}

func (c confinement) walls() (walls []string) {
	if c.OwnRoot {
		walls = append(walls, "own root")
	}
	if c.changesUser() {
		walls = append(walls, "own user")
	}
	for _, n := range []struct {
		flag uintptr
		name string
	}{{unix.CLONE_NEWUSER, "user"}, {unix.CLONE_NEWPID, "PID"}, {unix.CLONE_NEWNET, "network"}} {
		if c.has(n.flag) {
			walls = append(walls, n.name+" namespace")
		}
	}
	return appendLandlock(append(walls, "seccomp"), c.Landlock)
}

func appendLandlock(walls []string, version int) []string {
	if version == 0 {
		return walls
	}
	return append(walls, fmt.Sprint("Landlock ", version))
}

// processAttributes are those of a launcher.
func (c confinement) processAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Cloneflags: c.Namespaces}
	if c.has(unix.CLONE_NEWUSER) {
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE}
	}
	return attributes
}
