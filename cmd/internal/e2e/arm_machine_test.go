//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oddci/oddci/internal/testenv"
)

const (
	// An emulated processor on a loaded machine is some hundred times slower than the host's.
	machinePatience = 8 * time.Minute

	withLandlock    = "lsm=landlock"
	withoutLandlock = "lsm=yama"

	initramfsScript = `#!/bin/busybox sh
for module in /modules/*; do busybox insmod $module; done
busybox mount -t devtmpfs dev /dev
busybox mount -t ext4 -o noatime /dev/vda /mnt
exec busybox switch_root /mnt /bin/init
`
	inittab = `::sysinit:/bin/sh /etc/init.d/rcS
::once:/bin/sh /etc/init.d/test
`
	rcS = `/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t tmpfs run /var/run
ifconfig lo up
ifconfig eth0 10.0.2.15 up
syslogd -S -O /dev/console
`
)

// machineModules are in the order in which they load.
var machineModules = []string{
	"virtio_mmio", "virtio_blk", "failover", "net_failover", "virtio_net", "crc16", "crc32c_generic", "mbcache", "jbd2", "ext4",
}

// armhfRoot returns where .ci/armhf has unpacked Debian's packages.
func armhfRoot(t *testing.T) string {
	root := filepath.Join(testenv.Must(os.UserCacheDir()), "oddci-ci", "armhf")
	if _, err := os.Stat(root); err != nil {
		testenv.Missing(t, "Debian's armhf packages: run .ci/armhf")
	}
	return root
}

// machine is an ARMv7 computer with 256 MiB and a disk, which runs Debian's kernel and BusyBox.
// Its network reaches nothing but what is forwarded.
type machine struct {
	*process
	t        *testing.T
	armhf    string
	disk     string // the directory that becomes its disk
	forwards string
	shown    int // bytes of the console
}

func newMachine(t *testing.T) *machine {
	if !*arm && !*armLong {
		t.Skip("an emulated processor cannot follow a broadcast beside other tests: give -run ARM -arm")
	}
	for _, program := range []string{"qemu-system-arm", "mke2fs", "busybox"} {
		testenv.Program(t, program)
	}
	m := &machine{t: t, armhf: armhfRoot(t), disk: t.TempDir()}
	m.makeRoot(m.disk, "proc", "sys", "tmp", "var/run", "var/lib")
	testenv.Check(t, os.Chmod(filepath.Join(m.disk, "tmp"), 0o777|fs.ModeSticky))
	for _, name := range []string{"init", "sh"} { // rcS links the other commands
		testenv.Check(t, os.Symlink("busybox", filepath.Join(m.disk, "bin", name)))
	}
	m.install("etc/inittab", []byte(inittab))
	m.install("etc/init.d/rcS", []byte(rcS))
	return m
}

func (m *machine) makeRoot(root string, dirs ...string) {
	m.write(filepath.Join(root, "bin", "busybox"), testenv.Must(os.ReadFile(filepath.Join(m.armhf, "bin", "busybox"))))
	for _, dir := range append(dirs, "dev") {
		testenv.Check(m.t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
}

func (m *machine) write(path string, content []byte) {
	testenv.Check(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	testenv.Check(m.t, os.WriteFile(path, content, 0o755))
}

func (m *machine) install(path string, content []byte) { m.write(filepath.Join(m.disk, path), content) }

// receive returns the machine's address for datagrams that are sent to one of the host's.
func (m *machine) receive(host string) string {
	m.forwards += fmt.Sprintf(",hostfwd=udp:%s-10.0.2.15:5000", host)
	return "10.0.2.15:5000"
}

// reach returns the address at which the machine connects to one of the host's.
func (m *machine) reach(host string) string {
	m.forwards += fmt.Sprintf(",guestfwd=tcp:10.0.2.100:4222-cmd:busybox nc %s", strings.Replace(host, ":", " ", 1))
	return "10.0.2.100:4222"
}

// initramfs loads the drivers, and switches to the disk.
func (m *machine) initramfs() string {
	root, archive := m.t.TempDir(), filepath.Join(m.t.TempDir(), "initramfs")
	m.makeRoot(root, "mnt")
	m.write(filepath.Join(root, "init"), []byte(initramfsScript))
	testenv.Check(m.t, filepath.WalkDir(filepath.Join(m.armhf, "lib", "modules"), func(path string, _ fs.DirEntry, err error) error {
		name, isModule := strings.CutSuffix(filepath.Base(path), ".ko")
		if order := slices.Index(machineModules, name); isModule && order >= 0 {
			m.write(fmt.Sprintf("%s/modules/%02d.ko", root, order), testenv.Must(os.ReadFile(path)))
		}
		return err
	}))
	m.prepare("sh", "-c", `cd "$0" && find . | busybox cpio -o -H newc >"$1"`, root, archive)
	return archive
}

func (m *machine) prepare(program string, args ...string) {
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		m.t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// powerOn boots the kernel with these options. BusyBox's init then runs the script.
func (m *machine) powerOn(options, script string) {
	m.install("etc/init.d/test", []byte(script))
	image := filepath.Join(m.t.TempDir(), "disk")
	m.prepare("mke2fs", "-q", "-t", "ext4", "-b", "4096", "-E", "lazy_itable_init=0", "-d", m.disk, image, "2G")
	kernel := testenv.Must(filepath.Glob(filepath.Join(m.armhf, "boot", "vmlinuz-*")))[0]
	cmd := exec.Command("qemu-system-arm", "-M", "virt", "-cpu", "cortex-a15", "-m", "256", "-nodefaults", "-display", "none", "-no-reboot",
		"-serial", "file:/dev/stderr", "-kernel", kernel, "-initrd", m.initramfs(), "-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests "+options,
		"-drive", "if=none,id=disk,format=raw,cache=unsafe,file="+strings.ReplaceAll(image, ",", ",,"), "-device", "virtio-blk-device,drive=disk",
		"-netdev", "user,id=net,restrict=on,ipv6=off"+m.forwards, "-device", "virtio-net-device,netdev=net")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	m.process = start(m.t, cmd)
}

// showConsole adds to the test's log what the machine has written since.
func (m *machine) showConsole() {
	console := m.log.String()
	fmt.Fprint(m.t.Output(), console[m.shown:])
	m.shown = len(console)
}

// until fails the test if the machine stops first.
func (m *machine) until(what string, holds func() bool) {
	m.t.Helper()
	defer m.showConsole()
	for deadline := time.Now().Add(machinePatience); !holds(); time.Sleep(100 * time.Millisecond) {
		m.showConsole()
		if !m.running() || time.Now().After(deadline) {
			m.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// says waits for the console to show a pattern, and returns its last match.
func (m *machine) says(pattern string) []string {
	m.t.Helper()
	expression := regexp.MustCompile(pattern)
	m.until("the machine says "+pattern, func() bool { return expression.MatchString(m.log.String()) })
	matches := expression.FindAllStringSubmatch(m.log.String(), -1)
	return matches[len(matches)-1]
}
