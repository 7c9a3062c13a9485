package dve

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/oddci/oddci/box"
)

// socketDescriptor is a launcher's socket to the pool.
const socketDescriptor = 3

const freezeCommand, thawCommand = 'f', 't'

// launcher is a child that runs the tasks of one native program, one at a time. It forks
// each, holds it to its limits, and reports when the last of its processes has ended. A byte on
// its stdin freezes or thaws tasks. When stdin closes, as it does when the pool's process dies, it kills the task.
//
// With a PID namespace it is the first process there, so its own death ends all the others.
type launcher struct {
	setup
	root          string  // empty without one
	user          uintptr // that of tasks, where there is no user namespace
	rules         ruleset
	socket        launcherSocket
	failures      [2]int // a pipe, for a [failedCall]
	freezer       freezer
	filesInMemory bool

	ownPeak   int64        // of memory, as last read
	reapedCPU atomic.Int64 // of the task's processes that have ended, in ns
}

// launchReport ends a native task.
type launchReport struct {
	box.Outcome
	Status   syscall.WaitStatus
	OverDisk bool          // it wrote more than it may
	Failed   string        // what the launcher could not do
	Errno    syscall.Errno // why
	AtExec   bool          // all else was in place
}

func runLauncher(s setup) error {
	runtime.LockOSThread() // filters and capabilities belong to a thread
	runtime.GOMAXPROCS(2)
	l := &launcher{setup: s, filesInMemory: isInMemory(s.TaskDir)}
	if err := errors.Join(l.confine(), unix.Pipe2(l.failures[:], unix.O_CLOEXEC|unix.O_NONBLOCK)); err != nil {
		return fmt.Errorf("confine the launcher: %w", err)
	}
	if s.Role == probeRole {
		return l.probe()
	}
	life, end := context.WithCancel(context.Background())
	defer end()
	go func() {
		defer end()
		for command := make([]byte, 1); ; {
			if _, err := os.Stdin.Read(command); err != nil {
				return
			}
			l.freezer.set(command[0] == freezeCommand)
		}
	}()
	toPool := newLink(&l.socket, &l.socket)
	for {
		if err := l.serveTask(life, toPool); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// probe forks a child that only isolates itself.
func (l *launcher) probe() error {
	s := &script{}
	l.addIsolation(s)
	pid, errno := s.fork(uintptr(l.failures[1]))
	if errno != 0 {
		return errno
	}
	var report launchReport
	l.reap(pid, &report)
	if l.readFailure(s, &report) || report.Status != 0 {
		return fmt.Errorf("%s: %w", report.Failed, report.Errno)
	}
	return nil
}

func (l *launcher) serveTask(life context.Context, toPool *link) error {
	_, body, err := toPool.receive()
	if err != nil {
		return err
	}
	r, err := parseRequest(body)
	if err != nil || len(l.socket.received) != 3 {
		return errBadFrame
	}
	if l.Confinement.changesUser() {
		_ = os.Lchown(checkpointPath(l.TaskDir), int(l.user), int(l.user)) // if there is one
	}
	s, start := l.scriptFor(r, l.socket.received), time.Now()
	pid, errno := s.fork(uintptr(l.failures[1]))
	l.socket.closeReceived()
	if errno != 0 {
		return fmt.Errorf("fork: %w", errno)
	}
	if l.Confinement.usesGroup() {
		_ = toPool.send(groupFrame, binary.LittleEndian.AppendUint32(nil, uint32(pid))) // an error shows with the report
	}
	report := l.supervise(life, toPool, pid, start, r)
	l.readFailure(s, &report)
	if l.Confinement.OwnRoot {
		if err := emptyDir(l.root+"/dev/shm", nil); err != nil {
			return err
		}
	}
	body, err = json.Marshal(report)
	if err != nil {
		return err
	}
	return toPool.send(doneFrame, body)
}

// supervise returns when all of a task's processes have ended.
func (l *launcher) supervise(life context.Context, toPool *link, pid int, start time.Time, r request) (report launchReport) {
	l.reapedCPU.Store(0)
	sampler := &treeSampler{launcher: l, first: pid, memoryLimit: r.memory}
	w := startWatch(life, watched{
		start: start, measure: sampler.sample, time: r.time, memory: r.memory, temp: l.TempSize,
		kill: func() { _ = unix.Kill(pid, unix.SIGKILL) }, interval: sampleInterval,
		suspend: func(frozen bool) { l.signalAll(pid, suspendSignal(frozen)) }, freezer: &l.freezer,
	})
	checkpoint := l.watchCheckpoint(toPool, sampler.firstRuns)
	l.reap(pid, &report)
	w.end()
	checkpoint.end(unix.WaitStatus(report.Status))
	if l.Confinement.OwnRoot {
		l.signalAll(pid, unix.SIGKILL)
	}
	l.reap(0, &report)

	largest := report.PeakMemory
	report.Outcome = w.outcome(max(time.Duration(l.reapedCPU.Load()), w.lastCPUTime()))
	if largest > report.PeakMemory && l.exceedsOwnPeak(largest) {
		report.PeakMemory = largest
	}
	written := l.diskUsage()
	report.OverDisk = report.Fault == box.TooMuchOutput || written > l.TempSize
	if l.filesInMemory {
		report.PeakMemory = max(report.PeakMemory, written)
	}
	return report
}

// exceedsOwnPeak reports whether the kernel's figure for a task's peak memory is the task's
// doing. It includes the launcher's, which the task had until its exec.
func (l *launcher) exceedsOwnPeak(peak int64) bool {
	const inexact = 1 << 20
	if peak > l.ownPeak+inexact {
		l.ownPeak = sumBytes(readText("/proc/self/status"), "VmHWM")
	}
	return peak > l.ownPeak+inexact
}

// signalAll signals every process of the task.
func (l *launcher) signalAll(first int, signal unix.Signal) {
	switch {
	case l.Confinement.has(unix.CLONE_NEWPID) && os.Getpid() == 1:
		_ = unix.Kill(-1, signal) // the namespace holds only the task
	case l.Confinement.usesGroup():
		_ = unix.Kill(-first, signal)
	default:
		_ = unix.Kill(first, signal)
	}
}

// reap collects processes that end, up to the one with that id, or with zero all of them.
func (l *launcher) reap(last int, report *launchReport) {
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, unix.WALL, &usage)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return
		}
		l.reapedCPU.Add(usage.Utime.Nano() + usage.Stime.Nano())
		report.PeakMemory = max(report.PeakMemory, kibibytes(usage.Maxrss))
		if pid == last {
			report.Status = status
			return
		}
	}
}

// kibibytes converts an Rusage's Maxrss, whose type follows the architecture.
func kibibytes[T int32 | int64](count T) int64 { return int64(count) << 10 }

func (l *launcher) readFailure(s *script, report *launchReport) (found bool) {
	var failed failedCall
	if n, _ := unix.Read(l.failures[0], (*[unsafe.Sizeof(failed)]byte)(unsafe.Pointer(&failed))[:]); n <= 0 {
		return false
	}
	c := s.calls[failed.index]
	report.Failed, report.Errno, report.AtExec = c.purpose, syscall.Errno(failed.errno), c.number == unix.SYS_EXECVE
	return true
}

// launcherSocket keeps the descriptors that arrive with a request: the task's stdin, stdout and stderr.
type launcherSocket struct{ received []int }

func (s *launcherSocket) Read(b []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(3*4))
	n, size, _, _, err := unix.Recvmsg(socketDescriptor, b, control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return 0, nil
	} else if err != nil || n == 0 {
		return 0, io.EOF
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) > 0 {
		s.received, err = unix.ParseUnixRights(&messages[0])
	}
	return n, err
}

// Write takes small messages, and raises no SIGPIPE, which would end the launcher before its task.
func (s *launcherSocket) Write(b []byte) (int, error) {
	return len(b), unix.Send(socketDescriptor, b, unix.MSG_NOSIGNAL)
}

func (s *launcherSocket) closeReceived() {
	for _, descriptor := range s.received {
		unix.Close(descriptor)
	}
	s.received = nil
}
