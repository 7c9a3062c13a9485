package dve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/internal/tempdir"
)

const (
	// maxLaunchers is how many native programs a slot keeps ready.
	maxLaunchers = 4
	// stopTime is how long a launcher has to kill its task, before it is killed itself.
	stopTime = 10 * time.Second
)

// launcherProcess is the pool's end of a [launcher].
type launcherProcess struct {
	*link
	setup  setup
	files  installed
	dir    *taskDir
	socket *poolSocket
	cmd    *exec.Cmd
	stderr clippedBuffer // its own; read it only once it has exited

	life   context.Context
	end    context.CancelFunc // has it kill its task, report and exit
	exited chan struct{}
}

// prepareNative finds or starts the launcher of a program.
func (s *slot) prepareNative(files installed) (_ *taskDir, _ runner, err error) {
	var l *launcherProcess
	if i := slices.IndexFunc(s.launchers, func(l *launcherProcess) bool { return l.files == files }); i >= 0 {
		l = s.launchers[i]
		s.launchers = slices.Delete(s.launchers, i, i+1)
	}
	if l != nil && !l.usable() {
		l.stop()
		l = nil
	}
	if l == nil {
		if len(s.launchers) == maxLaunchers {
			s.launchers[0].stop()
			s.launchers = slices.Delete(s.launchers, 0, 1)
		}
		s.launched++
		if l, err = s.pool.startLauncher(files, fmt.Sprint(s.dir, "-", s.launched)); err != nil {
			return nil, nil, fmt.Errorf("start a sandbox: %w", err)
		}
	}
	s.launchers = append(s.launchers, l)
	return l.dir, l.run, nil
}

func (p *Pool) startLauncher(files installed, path string) (_ *launcherProcess, err error) {
	l := &launcherProcess{files: files, exited: make(chan struct{})}
	defer func() {
		if err != nil {
			_ = tempdir.RemoveTree(path)
		}
	}()
	if err := l.makeDirs(p.options, path); err != nil {
		return nil, err
	}
	if l.cmd, err = p.options.childCommand(l.setup); err != nil {
		return nil, err
	}
	socket, childSocket, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer childSocket.Close()
	l.cmd.Stderr, l.cmd.ExtraFiles = &l.stderr, []*os.File{childSocket}
	stdin, err := l.cmd.StdinPipe()
	if err == nil {
		err = l.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	l.socket = &poolSocket{UnixConn: socket}
	l.link = newLink(l.socket, l.socket)
	l.life, l.end = context.WithCancel(p.life)
	unfollow := p.freezer.follow(func(frozen bool) {
		_, _ = stdin.Write([]byte{map[bool]byte{true: freezeCommand, false: thawCommand}[frozen]})
	})
	context.AfterFunc(l.life, func() {
		unfollow()
		stdin.Close()
		_ = socket.CloseWrite()
		select {
		case <-l.exited:
		case <-time.After(stopTime):
			_ = l.cmd.Process.Kill()
		}
	})
	go func() {
		_ = l.cmd.Wait()
		l.end()
		close(l.exited)
	}()
	return l, nil
}

func (l *launcherProcess) makeDirs(options Options, path string) (err error) {
	confined, _ := options.confinement()
	l.setup = setup{
		Role: launcherRole, Confinement: confined, TempSize: options.TempSize,
		TaskDir: path, Image: l.files.code.dir, Data: l.files.dataDir(),
	}
	if l.setup.Data == "" {
		l.setup.Data = filepath.Join(path, dataName)
	}
	l.dir, err = makeTaskDir(path)
	err = errors.Join(err, makeDir(filepath.Join(path, dataName), dirMode), makeDir(filepath.Join(path, rootName), dirMode))
	if err == nil && confined.OwnRoot {
		l.dir.mounts, err = makeTempMountPoints(l.setup.Image, l.dir)
	}
	return err
}

// usable reports whether the launcher still runs, in directories that have not been deleted.
func (l *launcherProcess) usable() bool {
	_, err := l.socket.Write(nil)
	return err == nil && l.life.Err() == nil && l.dir.exists()
}

func (l *launcherProcess) stop() {
	l.end()
	<-l.exited
	l.socket.Close()
	_ = tempdir.RemoveTree(l.dir.path) // or with the pool's directory
	l.dir.written = false
}

// failure says why a launcher has not answered.
func (l *launcherProcess) failure() error {
	l.end()
	<-l.exited
	return fmt.Errorf("the sandbox ended (%s): %s", l.cmd.ProcessState, strings.TrimSpace(string(l.stderr.bytes())))
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "launcher"), os.NewFile(uintptr(pair[1]), "pool")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// poolSocket sends descriptors along with its next write.
type poolSocket struct {
	*net.UnixConn
	descriptors []int
}

func (s *poolSocket) Write(b []byte) (n int, err error) {
	if s.descriptors != nil {
		n, _, err = s.WriteMsgUnix(b, unix.UnixRights(s.descriptors...), nil)
		s.descriptors = nil
	}
	if err != nil || n == len(b) {
		return n, err
	}
	rest, err := s.UnixConn.Write(b[n:])
	return n + rest, err
}
