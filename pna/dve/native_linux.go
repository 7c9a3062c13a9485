package dve

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/box"
)

// NativeSupport returns nil if this machine can confine native images, and
// otherwise why it cannot.
func NativeSupport() error { return nativeSupport() }

var nativeSupport = sync.OnceValue(func() error {
	switch version := landlockVersion(); {
	case version == 0:
		return errors.New("native images need Landlock, which this kernel lacks or has switched off (see its lsm= option)")
	case version < landlockTruncate:
		return fmt.Errorf("native images need Landlock version %d (Linux 6.2), and this kernel has version %d", landlockTruncate, version)
	case !hasSeccomp():
		return fmt.Errorf("native images need seccomp filters, which are not available on this %s kernel", runtime.GOARCH)
	}
	return nil
})

func writeExecutable(path string, code []byte) error {
	if err := os.WriteFile(path, code, 0o700); err != nil {
		return err
	}
	if unix.Access(path, unix.X_OK) != nil {
		return fmt.Errorf("cannot run programs from %s; choose a directory that is not mounted noexec", filepath.Dir(path))
	}
	return nil
}

// nativeTask is a child that confines itself and then becomes the task's program.
type nativeTask struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	stderr clip
	launch launchReport
}

func (s *slot) runNative(ctx context.Context, files installed, task box.Task) (box.Outcome, error) {
	if task.In != "" || task.Out != "" {
		return box.Outcome{}, errors.New("only WASI programs can have in/ and out/")
	}
	s.tempReady = false
	n, err := s.launch(files, task)
	if unfit, ok := errors.AsType[unfitError](err); ok {
		return neverStarted(string(unfit)), nil
	} else if err != nil {
		return box.Outcome{}, err
	}

	defer context.AfterFunc(s.pool.life, func() { _ = n.cmd.Process.Kill() })()
	temp, tempSize := filepath.Join(s.dir, tempName), s.pool.options.TempSize
	w := startWatch(ctx, watched{
		process: n.cmd.Process, start: time.Now(), cpuBefore: n.launch.CPUTime,
		measure: func(pid int) sample { return sampleGuest(pid, temp, tempSize) },
		time:    task.Limits.Time, memory: task.Limits.Memory, temp: tempSize,
	})
	stdout := &limitedOutput{task.Stdout, task.Limits.Output, w}
	if err := n.stream(task.Stdin, stdout, w); err != nil {
		return box.Outcome{}, err
	}

	outcome := n.outcome(w)
	if outcome.Fault == box.TooMuchOutput && stdout.left >= 0 || treeSize(temp) > tempSize {
		outcome.Fault = box.TooMuchOutput
		fmt.Fprintf(&n.stderr, "$TMPDIR holds at most %s\n", humanize.IBytes(uint64(tempSize)))
	}
	if outcome.Failed() && lacksRoom(s.dir, fullDisk) { // its calls cannot be seen, so this goes by the signs
		return box.Outcome{}, fmt.Errorf("the disk is full or read-only, and the task ended with %s: %s", outcome.Cause(), n.stderr.bytes())
	}
	outcome.Stderr = n.stderr.bytes()
	return outcome, nil
}

func (s *slot) launch(files installed, task box.Task) (n *nativeTask, err error) {
	dir, input := cmp.Or(files.dataDir(), s.pool.dir.empty()), filepath.Join(s.dir, inputName)
	if files.data == nil {
		if err := os.MkdirAll(dir, 0o700); err != nil { // it may have been deleted
			return nil, err
		}
	}
	child := setup{
		Role: nativeRole, Program: filepath.Join(files.code.dir, codeName), Memory: task.Limits.Memory, Seed: task.Seed,
		Read: []string{dir}, Write: []string{filepath.Join(s.dir, tempName)},
	}
	if namesInput(task.Args) {
		child.Read = append(child.Read, input)
	}
	n = &nativeTask{}
	if n.cmd, err = s.pool.childCommand(child); err != nil {
		return nil, err
	}
	status, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer status.Close()
	n.cmd.Args = append(n.cmd.Args, withInputPath(task.Args, input)...)
	n.cmd.Dir, n.cmd.Stderr, n.cmd.ExtraFiles = dir, &n.stderr, []*os.File{statusWriter}
	if n.stdin, err = n.cmd.StdinPipe(); err == nil {
		if n.stdout, err = n.cmd.StdoutPipe(); err == nil {
			err = startChild(n.cmd)
		}
	}
	statusWriter.Close()
	if err != nil {
		return nil, fmt.Errorf("start a sandbox: %w", err)
	}
	return n, n.awaitStart(status)
}

func (n *nativeTask) awaitStart(status io.Reader) error {
	said, _ := io.ReadAll(status)
	size, err := binary.Decode(said, binary.LittleEndian, &n.launch)
	if err == nil && size == len(said) {
		return nil
	}
	_ = n.cmd.Wait()
	if err == nil {
		switch errno := syscall.Errno(said[size]); errno {
		case unix.ENOEXEC, unix.EACCES, unix.ENOENT: // the last two are about its dynamic linker
			return unfitError(fmt.Sprintf("the program does not start (%v); it has to be a Linux executable, linked statically", errno))
		}
	}
	return fmt.Errorf("start a sandbox (%s): %s", n.cmd.ProcessState, n.stderr.bytes())
}

// stream feeds the program and takes its output until it has ended. Its errors
// are those of the caller's streams.
func (n *nativeTask) stream(stdin io.Reader, stdout io.Writer, w *watch) error {
	fed := make(chan error, 1)
	go func() {
		input := &noteError{Reader: stdin}
		_, _ = io.Copy(n.stdin, input) // the program need not read it all
		if input.err != nil {
			w.kill("")
		}
		n.stdin.Close()
		fed <- input.err
	}()
	_, err := io.Copy(stdout, n.stdout)
	if errors.Is(err, errTooMuchOutput) {
		err = nil
	} else if err != nil {
		w.kill("")
	}
	_ = n.cmd.Wait()
	w.end()
	return cmp.Or(err, <-fed)
}

// noteError tells a failed read from a failed write in a copy.
type noteError struct {
	io.Reader
	err error
}

func (r *noteError) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = fmt.Errorf("read the task's input: %w", err)
	}
	return n, err
}

func (n *nativeTask) outcome(w *watch) box.Outcome {
	state := n.cmd.ProcessState
	outcome := w.outcome(exitCPUTime(state))
	outcome.ExitCode = state.ExitCode()
	// The launcher may grow a little after its report.
	if peak := peakMemory(state.SysUsage().(*syscall.Rusage).Maxrss); peak > n.launch.PeakMemory+1<<20 {
		outcome.PeakMemory = peak
	}
	switch status := state.Sys().(syscall.WaitStatus); {
	case outcome.Fault != "":
	case outcome.PeakMemory > w.memory, !state.Success() && saysOutOfMemory(n.stderr.bytes()):
		outcome.Fault = box.OutOfMemory
	case status.Signal() == syscall.SIGXFSZ:
		outcome.Fault = box.TooMuchOutput
	case status.Signaled():
		outcome.Fault = box.Crashed
		fmt.Fprintln(&n.stderr, state)
	}
	return outcome
}
