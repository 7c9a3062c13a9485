package main

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
)

func init() { maps.Copy(acts, nativeActs) }

var nativeActs = map[string]func(args []string) error{
	"dial":   func(args []string) error { _, err := net.Dial(args[0], args[1]); return err },
	"listen": func([]string) error { _, err := net.Listen("tcp", "127.0.0.1:0"); return err },
	"queue": func(args []string) error { // connections to itself, which it never accepts
		listener, err := net.Listen("unix", "/tmp/socket")
		for i := 0; i < number(args[0]) && err == nil; i++ {
			var conn net.Conn
			if conn, err = net.Dial("unix", "/tmp/socket"); err == nil {
				conn.Close()
			}
		}
		time.Sleep(time.Duration(number(args[1])) * time.Millisecond)
		runtime.KeepAlive(listener)
		return err
	},
	"kill":   func(args []string) error { return syscall.Kill(number(args[0]), syscall.SIGKILL) },
	"tgkill": func(args []string) error { return syscall.Tgkill(number(args[0]), number(args[0]), syscall.SIGKILL) },
	"trace":  func(args []string) error { return syscall.PtraceAttach(number(args[0])) },
	"renice": func(args []string) error { return syscall.Setpriority(syscall.PRIO_PROCESS, number(args[0]), 5) },
	"own": func(args []string) error {
		return call(syscall.SYS_FCNTL, 0, syscall.F_SETOWN, uintptr(number(args[0])))
	},
	"limit":  func(args []string) error { return call(syscall.SYS_PRLIMIT64, uintptr(number(args[0])), 0, 0) },
	"stay":   func([]string) error { return call(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, 0, 0) },
	"detach": func([]string) error { _, err := syscall.Setsid(); return err },
	"spawn": func([]string) error {
		return (&exec.Cmd{Path: "/proc/self/exe", Args: []string{"guest", "echo"}, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}).Start()
	},
	"exec":  func([]string) error { return syscall.Exec("/proc/self/exe", []string{"guest", "echo"}, nil) },
	"touch": func(args []string) error { return os.Chtimes(args[0], time.Now(), time.Now()) },
	"share": func([]string) error {
		_, err := syscall.Mmap(-1, 0, 1<<20, syscall.PROT_WRITE, syscall.MAP_SHARED|syscall.MAP_ANON)
		return err
	},
	"unlimit": func([]string) error {
		return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 40, Max: 1 << 40})
	},
	"die": func([]string) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) },
	"ring": func([]string) error {
		rung := make(chan os.Signal, 1)
		signal.Notify(rung, syscall.SIGUSR1)
		if err := syscall.Kill(os.Getpid(), syscall.SIGUSR1); err != nil {
			return err
		}
		_, err := fmt.Print(<-rung)
		return err
	},
	"threads": func(args []string) error {
		for range number(args[0]) {
			go func() { runtime.LockOSThread(); select {} }()
		}
		return nil
	},
	"map":  mapAndHide,
	"fork": fork,
	"join": func([]string) (err error) {
		for _, child := range children {
			err = errors.Join(err, child.Wait())
		}
		return err
	},
	"daemon": func(args []string) error {
		child := &exec.Cmd{Path: "/task", Args: []string{"guest", "sleep", args[0]}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
		return child.Start()
	},
	"root":    func([]string) error { _, err := fmt.Print(os.Geteuid() == 0 || os.Getegid() == 0); return err },
	"become":  func(args []string) error { return syscall.Setuid(number(args[0])) },
	"chroot":  func(args []string) error { return syscall.Chroot(os.ExpandEnv(args[0])) },
	"unshare": func([]string) error { return syscall.Unshare(syscall.CLONE_NEWNS) },
	"device":  func(args []string) error { return syscall.Mknod(os.ExpandEnv(args[0]), syscall.S_IFCHR|0o600, 1<<8|3) },
	"urgent":  func([]string) error { return syscall.Setpriority(syscall.PRIO_PROCESS, 0, -1) },
	"enter":   func(args []string) error { return syscall.Fchdir(number(args[0])) },
	"lock":    func(args []string) error { return os.Chmod(args[0], 0) },
	"pass": func([]string) error {
		pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		if err != nil {
			panic(err)
		}
		return syscall.Sendmsg(pair[0], []byte{0}, syscall.UnixRights(0), nil, 0)
	},
	"pester": func([]string) error {
		for signal := range syscall.Signal(65) {
			syscall.Kill(os.Getppid(), signal)
		}
		return nil
	},
}

var children []*exec.Cmd

// fork starts a number of children, whose acts are joined by "++".
func fork(args []string) error {
	for range number(args[0]) {
		child := exec.Command("/task", strings.Fields(strings.ReplaceAll(strings.Join(args[1:], " "), "++", "+"))...)
		children = append(children, child)
		if err := child.Start(); err != nil {
			return err
		}
	}
	return nil
}

func call(number, a, b, c uintptr) error {
	if _, _, errno := syscall.Syscall6(number, a, b, c, 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// mapAndHide keeps files on disk through mappings alone.
func mapAndHide(args []string) error {
	for range number(args[0]) {
		file, err := os.CreateTemp("", "")
		if err != nil {
			return err
		}
		os.Remove(file.Name())
		flood(file, 256<<10)
		if _, err := syscall.Mmap(int(file.Fd()), 0, 1, syscall.PROT_READ, syscall.MAP_PRIVATE); err != nil {
			return err
		}
		file.Close()
	}
	return nil
}
