package dve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/oddci/oddci/box"
)

const (
	// maxLoaded is how many modules a process holds before a new one replaces it.
	maxLoaded = 6
	// fastestGrowth is about how many bytes a guest can touch in a nanosecond. A small limit is checked more often.
	fastestGrowth = 2
)

var errSandboxEnded = errors.New("the sandbox ended")

func (s *slot) prepareWASI(installed) (dir *taskDir, run runner, err error) {
	if s.engine == nil && !s.wasiDir.exists() { // a running engine reports a deleted directory, and is stopped
		s.wasiDir, err = makeTaskDir(s.dir)
	}
	return s.wasiDir, s.runWASI, err
}

func (s *slot) stopEngine() {
	if s.engine != nil {
		s.engine.stop()
		s.engine = nil
	}
}

func (s *slot) runWASI(ctx context.Context, files installed, task box.Task, saver *checkpointSaver) (box.Outcome, error) {
	if task.In != "" || task.Out != "" {
		// A process cannot widen its confinement, so these get one of their own.
		s.stopEngine()
		defer s.stopEngine()
	}
	kind, piece, err := s.readPiece(task.Stdin)
	if err != nil {
		return box.Outcome{}, err
	}
	start, err := s.begin(ctx, files, task, kind, piece)
	if err != nil && s.pool.interrupted(ctx) == nil { // the process may have been killed while idle
		start, err = s.begin(ctx, files, task, kind, piece)
	}
	if err != nil {
		return box.Outcome{}, err
	}
	child := s.engine
	w := startWatch(ctx, watched{
		kill: child.kill, start: start, measure: s.sampleEngine(child), cpuBefore: child.cpuTime,
		suspend: func(frozen bool) { suspendProcess(child.cmd.Process, frozen) }, freezer: &s.pool.freezer,
		time: task.Limits.Time, memory: task.Limits.Memory, temp: math.MaxInt64,
		interval: min(max(time.Duration(task.Limits.Memory/fastestGrowth), firstSample), sampleInterval),
	})
	var stderr clippedBuffer
	task.Stdout = &limitedOutput{task.Stdout, task.Limits.Output, func() { w.stop(box.TooMuchOutput) }}
	result, err := s.exchange(task, &stderr, saver)
	killed := w.end()
	s.stackSize = result.StackSize

	if err != nil || killed {
		s.stopEngine()
		s.wasiDir.written = true
	}
	if err != nil && !killed && !errors.Is(err, errSandboxEnded) {
		return box.Outcome{}, err
	}
	if err != nil && !killed && child.killedFromOutside() {
		return box.Outcome{}, errors.New(child.endReason())
	}
	if result.HostErrno != 0 { // even a task that exits with 0 may have lost what it wrote
		return box.Outcome{}, fmt.Errorf("the task's files: %w", syscall.Errno(result.HostErrno))
	}
	var outcome box.Outcome
	if err != nil {
		outcome = w.outcome(exitCPUTime(child.cmd.ProcessState))
		explainEnd(&outcome, child, &stderr)
	} else {
		child.cpuTime = result.CPUTime
		s.wasiDir.written = s.wasiDir.written || result.Wrote
		outcome = w.outcome(result.CPUTime)
		result.PeakMemory += s.wasiDir.memory()
		result.fill(&outcome, task.Limits.Memory)
	}
	outcome.Stderr = stderr.bytes()
	return outcome, nil
}

// sampleEngine counts what an engine holds beyond its modules and their garbage, whatever it holds it for.
func (s *slot) sampleEngine(child *engineProcess) func() sample {
	own, dir := 2*child.memory+engineSlack, *s.wasiDir
	dir.written = true
	return func() sample {
		now := sampleProcess(child.cmd.Process.Pid)
		now.memory = max(now.memory-own, 0) + dir.memory()
		return now
	}
}

// explainEnd finds the fault of a task whose process ended under it.
func explainEnd(outcome *box.Outcome, child *engineProcess, stderr io.Writer) {
	outcome.ExitCode = stoppedExitCode
	if outcome.Fault != "" {
		return
	}
	outcome.Fault = box.Crashed
	if saysOutOfMemory(child.stderr.bytes()) {
		outcome.Fault = box.OutOfMemory
	}
	fmt.Fprintln(stderr, child.endReason())
}

func (r report) fill(outcome *box.Outcome, memoryLimit int64) {
	outcome.ExitCode, outcome.PeakMemory = int(int32(r.ExitCode)), r.PeakMemory
	if r.Trapped {
		outcome.ExitCode, outcome.Fault = stoppedExitCode, box.Crashed
	}
	if r.TooDeep {
		outcome.Fault = box.TooDeep
	} else if r.PeakMemory > memoryLimit || r.OutOfMemory && outcome.Failed() { // a program may also cope with a refusal
		outcome.Fault = box.OutOfMemory
	}
}

// begin sends a task with the first piece of its input, and returns when it did.
func (s *slot) begin(ctx context.Context, files installed, task box.Task, kind frameKind, piece []byte) (start time.Time, err error) {
	if err = s.load(ctx, files.code.dir, task); err == nil {
		start = time.Now()
		image := files.code.manifest
		s.request = request{
			memory: task.Limits.Memory, output: task.Limits.Output, seed: task.Seed, code: files.code.dir, data: files.dataDir(),
			args: slices.Concat(image.Args[min(1, len(image.Args)):], task.Args),
			env:  environment(image.Env, task.Env, ownVariables("/", guestTaskDir, task)),
		}.appendTo(s.request[:0])
		s.engine.queue(runFrame, s.request)
		err = s.engine.send(kind, piece)
	}
	if err != nil {
		s.stopEngine()
	}
	return start, err
}

// load leaves the slot with a process that holds the module in dir.
func (s *slot) load(ctx context.Context, dir string, task box.Task) (err error) {
	if child := s.engine; child != nil && !child.loaded[dir] && len(child.loaded) >= maxLoaded {
		s.stopEngine()
	}
	if s.engine == nil {
		child := setup{Role: wasiRole, Interpret: s.interpret, TaskDir: s.dir, Read: []string{s.pool.store.dir}, Write: []string{s.dir}}
		if child.In, err = grant(&child.Read, task.In); err != nil {
			return err
		}
		if child.Out, err = grant(&child.Write, task.Out); err != nil {
			return err
		}
		if s.engine, err = s.pool.startEngine(child); err != nil {
			return err
		}
	}
	if s.engine.loaded[dir] {
		return nil
	}
	return s.engine.load(ctx, dir)
}

// grant adds dir, if there is one, to those that a child may use.
func grant(granted *[]string, dir string) (absolute string, err error) {
	if dir == "" {
		return "", nil
	}
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("mount a directory in the sandbox: %w", err)
	}
	absolute, err = filepath.Abs(dir)
	*granted = append(*granted, absolute)
	return absolute, err
}

// exchange serves the child until it reports.
func (s *slot) exchange(task box.Task, stderr io.Writer, saver *checkpointSaver) (result report, err error) {
	for err == nil {
		kind, body, broken := s.engine.receive()
		switch {
		case broken != nil:
			return result, errSandboxEnded
		case kind == moreFrame:
			err = s.sendInput(task.Stdin)
		case kind == outputFrame:
			_, err = task.Stdout.Write(body)
		case kind == stderrFrame:
			_, err = stderr.Write(body)
		case kind == checkpointFrame, kind == checkpointEndFrame:
			saver.receive(kind, body)
		case kind == renameFrame:
			err = s.rename(body, task.Out)
		case kind == doneFrame:
			_, err = binary.Decode(body, binary.LittleEndian, &result)
			return result, err
		default:
			err = errBadFrame
		}
	}
	return result, err
}

func (s *slot) sendInput(stdin io.Reader) error {
	kind, piece, err := s.readPiece(stdin)
	if err == nil && s.engine.send(kind, piece) != nil {
		return errSandboxEnded
	}
	return err
}

// readPiece reads whole pieces, so what a guest's reads return does not depend on
// how the input arrives.
func (s *slot) readPiece(stdin io.Reader) (kind frameKind, piece []byte, err error) {
	if s.piece == nil {
		s.piece = make([]byte, pieceSize)
	}
	size := 0
	for size < len(s.piece) && err == nil {
		var n int
		n, err = stdin.Read(s.piece[size:])
		size += n
	}
	if errors.Is(err, io.EOF) {
		return lastInputFrame, s.piece[:size], nil
	} else if err != nil {
		return 0, nil, fmt.Errorf("read the task's input: %w", err)
	}
	return inputFrame, s.piece, nil
}
