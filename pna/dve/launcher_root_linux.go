package dve

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Mount points in a launcher's [taskDir].
const (
	rootName = "root"
	dataName = "data"
)

// devices are the box's that a task gets, by the names that it sees. /dev/full reads like
// /dev/zero, but cannot be mapped as shared memory, which no measurement would find.
var devices = map[string]string{
	"null": "/dev/null", "zero": "/dev/full", "full": "/dev/full", "random": "/dev/urandom", "urandom": "/dev/urandom",
}

// procFiles stay visible in /proc, beside the task's own processes.
var procFiles = []string{"cpuinfo", "meminfo", "stat", "uptime", "loadavg"}

// mounter keeps the first error, and then does nothing more.
type mounter struct{ err error }

// mountRoot assembles the root directory of a launcher's tasks, in its own mount namespace.
// The launcher stays outside, and each task enters by chroot, which unlike pivot_root
// works on a box that runs from an initramfs.
//
//	/             the image, read-only
//	/.task        the taskDir, read-only but for its other writableDirs
//	/.task/data   the common data, read-only
//	/tmp          $TMPDIR
//	/dev, /proc
func mountRoot(s setup) (root string, err error) {
	root = filepath.Join(s.TaskDir, rootName)
	own := filepath.Join(root, taskDirName)
	m := newMounter()
	m.bind(s.Image, root, unix.MS_RDONLY|unix.MS_NODEV)
	m.bind(s.TaskDir, own, unix.MS_RDONLY|unix.MS_NODEV)
	m.bind(s.Data, filepath.Join(own, dataName), unix.MS_RDONLY|unix.MS_NODEV)
	for _, dir := range writableDirs {
		parent := own
		if dir == tempName {
			parent = root
		}
		m.bind(filepath.Join(s.TaskDir, dir), filepath.Join(parent, dir), unix.MS_NODEV)
	}
	for _, name := range namesIn(s.Image + "/tmp") { // a program that was packed from /tmp
		m.bind(s.Image+"/tmp/"+name, root+"/tmp/"+name, unix.MS_RDONLY|unix.MS_NODEV)
	}
	m.mountDev(root+"/dev", s.TempSize)
	if s.Confinement.has(unix.CLONE_NEWPID) { // otherwise it would show the box's processes
		m.mountProc(root+"/proc", filepath.Join(own, rootName))
	}
	return root, m.err
}

// probeMounts does one of each thing that mountRoot does, without a directory of its own.
func probeMounts(c confinement) (root string, err error) {
	m := newMounter()
	for _, device := range devices {
		m.bind(device, device, unix.MS_RDONLY)
	}
	m.mount("tmpfs", "/dev", "tmpfs", unix.MS_NOSUID, "mode=755")
	if c.has(unix.CLONE_NEWPID) {
		m.mount("proc", "/dev", "proc", procFlags, "hidepid=2")
	}
	return "/dev", m.err
}

// newMounter keeps this namespace's mounts from reaching the box.
func newMounter() *mounter {
	m := &mounter{}
	m.mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	return m
}

func (m *mounter) do(step func() error) {
	if m.err == nil {
		m.err = step()
	}
}

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	m.do(func() error {
		if err := unix.Mount(source, target, kind, flags, options); err != nil {
			return fmt.Errorf("mount %s: %w", target, err)
		}
		return nil
	})
}

func (m *mounter) bind(source, target string, flags uintptr) {
	m.mount(source, target, "", unix.MS_BIND, "")
	m.restrict(target, flags)
}

// restrict adds flags to a mount. It repeats those that it has, which a user namespace cannot drop.
func (m *mounter) restrict(target string, flags uintptr) {
	var now unix.Statfs_t
	m.do(func() error { return unix.Statfs(target, &now) })
	kept := uintptr(now.Flags) & (unix.MS_RDONLY | unix.MS_NODEV | unix.MS_NOEXEC)
	m.mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_NOSUID|kept|flags, "")
}

func (m *mounter) mountDev(dev string, sharedSize int64) {
	m.mount("tmpfs", dev, "tmpfs", unix.MS_NOSUID, "mode=755")
	for name, device := range devices {
		m.do(func() error { return os.WriteFile(dev+"/"+name, nil, 0) })
		m.bind(device, dev+"/"+name, unix.MS_RDONLY) // which protects its mode, and lets it be written
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		m.do(func() error { return os.Symlink("/proc/self/fd"+target, dev+"/"+name) })
	}
	m.do(func() error { return os.Mkdir(dev+"/shm", dirMode) })
	size := sharedSize + entryCost // so that a task that fills it is over its limit
	m.mount("tmpfs", dev+"/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, fmt.Sprintf("mode=1777,size=%d,nr_inodes=%d", size, size/entryCost+2))
	m.restrict(dev, unix.MS_RDONLY)
}

const procFlags = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC | unix.MS_RDONLY

// mountProc covers what /proc says about the box, one entry at a time: subset=pid needs Linux 5.8.
func (m *mounter) mountProc(proc, emptyDir string) {
	m.mount("proc", proc, "proc", procFlags, "hidepid=2")
	entries, err := os.ReadDir(proc)
	m.err = errors.Join(m.err, err)
	for _, entry := range entries {
		_, notProcess := strconv.Atoi(entry.Name())
		switch {
		case notProcess == nil, entry.Type() == os.ModeSymlink, slices.Contains(procFiles, entry.Name()):
		case entry.IsDir():
			m.mount(emptyDir, proc+"/"+entry.Name(), "", unix.MS_BIND, "")
		default:
			m.mount(proc+"/../dev/null", proc+"/"+entry.Name(), "", unix.MS_BIND, "")
		}
	}
}

// makeTempMountPoints returns the names that the image has in /tmp, each made in the task's own.
func makeTempMountPoints(image string, dir *taskDir) (names []string, err error) {
	names = namesIn(image + "/tmp")
	for _, name := range names {
		point := filepath.Join(dir.path, tempName, name)
		if info, _ := os.Stat(image + "/tmp/" + name); info != nil && info.IsDir() {
			err = errors.Join(err, os.Mkdir(point, dirMode))
		} else {
			err = errors.Join(err, os.WriteFile(point, nil, 0))
		}
	}
	return names, err
}
