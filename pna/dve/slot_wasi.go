package dve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/oddci/oddci/box"
)

const (
	// maxLoaded is how many modules a process holds before a new one replaces it.
	maxLoaded = 6
	// engineMemory is what a task may take beyond its linear memory, for tables
	// and the call stack.
	engineMemory = 512 << 20
)

var errSandboxEnded = errors.New("the sandbox ended")

func (s *slot) runWASI(ctx context.Context, files installed, task box.Task) (box.Outcome, error) {
	if task.In != "" || task.Out != "" {
		// A process cannot widen its confinement, so these get one of their own.
		s.retire()
		defer s.retire()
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
	b := s.sandbox
	w := startWatch(ctx, watched{
		process: b.cmd.Process, start: start, measure: sampleProcess, cpuBefore: b.cpuTime,
		time: task.Limits.Time, memory: b.memory + min(task.Limits.Memory, maxLinearMemory) + engineMemory,
	})
	var stderr clip
	result, err := s.converse(task.Stdin, &limitedOutput{task.Stdout, task.Limits.Output, w}, &stderr)
	killed := w.end()

	if err != nil || killed {
		s.startAfresh()
	}
	if err != nil && !killed && !errors.Is(err, errSandboxEnded) {
		return box.Outcome{}, err
	}
	if err != nil && !killed && b.killedFromOutside() {
		return box.Outcome{}, errors.New(b.lastWords())
	}
	if result.HostErrno != 0 { // even a task that exits with 0 may have lost what it wrote
		return box.Outcome{}, fmt.Errorf("the task's files: %w", syscall.Errno(result.HostErrno))
	}
	var outcome box.Outcome
	if err != nil {
		outcome = w.outcome(exitCPUTime(b.cmd.ProcessState))
		explainEnd(&outcome, b, &stderr)
	} else {
		b.cpuTime = result.CPUTime
		s.tempReady = s.tempReady && !result.UsedTemp
		outcome = w.outcome(result.CPUTime)
		result.fill(&outcome)
	}
	outcome.Stderr = stderr.bytes()
	return outcome, nil
}

// explainEnd finds the fault of a task whose process ended under it.
func explainEnd(outcome *box.Outcome, b *sandbox, stderr io.Writer) {
	outcome.ExitCode = stoppedExitCode
	if outcome.Fault != "" {
		return
	}
	outcome.Fault = box.Crashed
	if saysOutOfMemory(b.stderr.bytes()) {
		outcome.Fault = box.OutOfMemory
	}
	fmt.Fprintln(stderr, b.lastWords())
}

func (r report) fill(outcome *box.Outcome) {
	outcome.ExitCode, outcome.PeakMemory = int(int32(r.ExitCode)), r.PeakMemory
	if r.Trapped {
		outcome.ExitCode, outcome.Fault = stoppedExitCode, box.Crashed
	}
	if r.OutOfMemory && outcome.Failed() { // a program may also cope with a refusal
		outcome.Fault = box.OutOfMemory
	}
}

// begin sends a task with the first piece of its input, and returns when it did.
func (s *slot) begin(ctx context.Context, files installed, task box.Task, kind frameKind, piece []byte) (start time.Time, err error) {
	if err = s.load(ctx, files.code.dir, task); err == nil {
		start = time.Now()
		s.request = request{task.Limits.Memory, task.Limits.Output, task.Seed, files.code.dir, files.dataDir(), task.Args}.appendTo(s.request[:0])
		s.sandbox.queue(runFrame, s.request)
		err = s.sandbox.send(kind, piece)
	}
	if err != nil {
		s.retire()
	}
	return start, err
}

// load leaves the slot with a process that holds the module in dir.
func (s *slot) load(ctx context.Context, dir string, task box.Task) (err error) {
	if b := s.sandbox; b != nil && !b.loaded[dir] && len(b.loaded) >= maxLoaded {
		s.retire()
	}
	if s.sandbox == nil {
		child := setup{Role: wasiRole, Slot: s.dir, Read: []string{s.pool.store.dir}, Write: []string{s.dir}}
		if child.In, err = grant(&child.Read, task.In); err != nil {
			return err
		}
		if child.Out, err = grant(&child.Write, task.Out); err != nil {
			return err
		}
		if s.sandbox, err = s.pool.startSandbox(child); err != nil {
			return err
		}
	}
	if s.sandbox.loaded[dir] {
		return nil
	}
	return s.sandbox.load(ctx, dir)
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

// converse serves the child until it reports.
func (s *slot) converse(stdin io.Reader, stdout, stderr io.Writer) (result report, err error) {
	for err == nil {
		kind, body, broken := s.sandbox.receive()
		switch {
		case broken != nil:
			return result, errSandboxEnded
		case kind == moreFrame:
			err = s.sendInput(stdin)
		case kind == outputFrame:
			_, err = stdout.Write(body)
		case kind == stderrFrame:
			_, err = stderr.Write(body)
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
	if err == nil && s.sandbox.send(kind, piece) != nil {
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
