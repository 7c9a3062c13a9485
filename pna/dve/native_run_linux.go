package dve

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/box"
)

// run has the launcher run a task, and serves the task's streams until it has ended.
func (l *launcherProcess) run(ctx context.Context, _ installed, task box.Task, saver *checkpointSaver) (box.Outcome, error) {
	if task.In != "" || task.Out != "" {
		return box.Outcome{}, errors.New("only WASI programs can have in/ and out/")
	}
	ours, theirs, err := stdioPipes()
	if err != nil {
		return box.Outcome{}, err
	}
	l.dir.written, l.socket.descriptors = true, theirs
	_ = l.send(runFrame, l.requestFor(task).appendTo(nil)) // a dead launcher shows in the answer
	closeAll(theirs)
	unhook := context.AfterFunc(ctx, l.end)
	defer func() {
		if !unhook() {
			l.end() // now, and not during the next task
		}
	}()

	var streams sync.WaitGroup
	var stderr clippedBuffer
	var inputErr, outputErr error
	streams.Go(func() { inputErr = feed(ours[0], task.Stdin, l.end) })
	streams.Go(func() { outputErr = drain(&limitedOutput{task.Stdout, task.Limits.Output, l.end}, ours[1], l.end) })
	streams.Go(func() { _ = drain(&stderr, ours[2], l.end) })
	report, err := l.awaitReport(saver)
	streams.Wait()

	if errors.Is(outputErr, errTooMuchOutput) {
		report.Fault, outputErr = box.TooMuchOutput, nil
	}
	if err := cmp.Or(inputErr, outputErr, err); err != nil {
		return box.Outcome{}, err
	}
	return l.outcome(report, task.Limits, &stderr)
}

func (l *launcherProcess) requestFor(task box.Task) request {
	image, taskDir, workDir := l.files.code.manifest, l.dir.path, l.setup.Data
	var temp []string
	if l.setup.Confinement.OwnRoot {
		taskDir, workDir, temp = guestTaskDir, guestTaskDir+"/"+dataName, []string{"TMPDIR=/tmp"}
	}
	return request{
		memory: task.Limits.Memory, time: task.Limits.Time, code: image.Program, data: workDir,
		args: slices.Concat(image.Args, withInputPath(task.Args, taskDir+"/"+inputName)),
		env:  environment(image.Env, task.Env, ownVariables(workDir, taskDir, task), temp),
	}
}

func (l *launcherProcess) awaitReport(saver *checkpointSaver) (report launchReport, err error) {
	group := 0
	for {
		kind, body, err := l.receive()
		switch {
		case err != nil:
			if group > 1 {
				_ = unix.Kill(-group, unix.SIGKILL)
			}
			return report, l.failure()
		case kind == checkpointFrame, kind == checkpointEndFrame:
			saver.receive(kind, body)
		case kind == groupFrame:
			group = int(binary.LittleEndian.Uint32(body))
		default:
			return report, json.Unmarshal(body, &report)
		}
	}
}

func (l *launcherProcess) outcome(report launchReport, limits box.Limits, stderr *clippedBuffer) (box.Outcome, error) {
	if report.AtExec && slices.Contains([]unix.Errno{unix.ENOEXEC, unix.EACCES, unix.ENOENT, unix.ELIBBAD, unix.ELOOP}, report.Errno) {
		return neverStarted(fmt.Sprintf("the program does not start (%v); it has to be a Linux executable for this processor", report.Errno)), nil
	} else if report.Failed != "" {
		return box.Outcome{}, fmt.Errorf("%s: %w", report.Failed, report.Errno)
	}
	outcome, status := report.Outcome, report.Status
	outcome.ExitCode = status.ExitStatus()
	switch {
	case report.OverDisk, status.Signal() == unix.SIGXFSZ:
		outcome.Fault = box.TooMuchOutput
		fmt.Fprintf(stderr, "$TMPDIR holds at most %s, with the task's other files\n", humanize.IBytes(uint64(l.setup.TempSize)))
	case outcome.Fault != "":
	case outcome.PeakMemory > limits.Memory, status != 0 && saysOutOfMemory(stderr.bytes()):
		outcome.Fault = box.OutOfMemory
	case status.Signaled():
		outcome.Fault = box.Crashed
		fmt.Fprintln(stderr, "signal:", status.Signal())
	}
	if outcome.Failed() && lacksRoom(l.dir.path, fullDisk) { // its calls cannot be seen, so the disk is the likely cause
		return box.Outcome{}, fmt.Errorf("the disk is full or read-only, and the task ended with %s: %s", outcome.Cause(), stderr.bytes())
	}
	outcome.Stderr = stderr.bytes()
	return outcome, nil
}

// stdioPipes returns the pool's and the task's ends of stdin, stdout and stderr.
func stdioPipes() (ours []*os.File, theirs []int, err error) {
	var own []int
	for _, taskEnd := range []int{0, 1, 1} {
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			closeAll(append(own, theirs...))
			return nil, nil, os.NewSyscallError("pipe", err)
		}
		_ = unix.Fchmod(ends[0], 0o666) // so that a task under another user can open /dev/stdin
		own, theirs = append(own, ends[1-taskEnd]), append(theirs, ends[taskEnd])
	}
	for _, descriptor := range own {
		_ = unix.SetNonblock(descriptor, true)
		ours = append(ours, os.NewFile(uintptr(descriptor), "pipe"))
	}
	return ours, theirs, nil
}

func closeAll(descriptors []int) {
	for _, descriptor := range descriptors {
		unix.Close(descriptor)
	}
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copyStream is [io.Copy] without a new buffer for each task, and tells the two sides' errors apart.
func copyStream(to io.Writer, from io.Reader) (readErr, writeErr error) {
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buffer)
	for readErr == nil && writeErr == nil {
		var n int
		n, readErr = from.Read(buffer[:])
		if n > 0 {
			_, writeErr = to.Write(buffer[:n])
		}
	}
	if errors.Is(readErr, io.EOF) {
		readErr = nil
	}
	return readErr, writeErr
}

// feed writes a task's input, which it need not read. It stops a task whose input is cut short.
func feed(stdin *os.File, input io.Reader, stop func()) error {
	defer stdin.Close()
	if err, _ := copyStream(stdin, input); err != nil {
		stop()
		return fmt.Errorf("read the task's input: %w", err)
	}
	return nil
}

// drain passes on what a task writes. It stops a task whose output has nowhere to go.
func drain(to io.Writer, pipe *os.File, stop func()) error {
	defer pipe.Close()
	err := errors.Join(copyStream(to, pipe))
	if err != nil {
		stop()
	}
	return err
}
