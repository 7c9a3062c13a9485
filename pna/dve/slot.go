package dve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/oddci/oddci/box"
)

const stoppedExitCode = -1 // of a program that did not exit by itself

// slot runs one task at a time.
type slot struct {
	pool *Pool
	dir  string
	used bool // since the pool last looked

	wasiDir   *taskDir
	engine    *engineProcess // nil until a WASI task needs it
	interpret bool           // the next engine does, even where it could compile
	stackSize int64          // of the last WASI task

	launchers []*launcherProcess // the most recently used last
	launched  int                // counts them, to name their directories

	piece, request []byte // buffers that outlive tasks
}

// runner runs a task whose input file, if it has one, is in place.
type runner func(context.Context, installed, box.Task, *checkpointSaver) (box.Outcome, error)

func (s *slot) run(ctx context.Context, files installed, task box.Task) (box.Outcome, error) {
	if problem := checkCommand(task, files.code.manifest); problem != "" {
		return neverStarted(problem), nil
	}
	s.used = true
	if task.Stdin == nil {
		task.Stdin = strings.NewReader("")
	}
	if task.Stdout == nil {
		task.Stdout = io.Discard
	}
	saver := newCheckpointSaver(task.Checkpoint)
	outcome, err := s.runInTaskDir(ctx, files, task, saver)
	saver.end(err != nil || outcome.Failed())
	if saver.tooLarge {
		outcome.Stderr = fmt.Appendf(outcome.Stderr, "a checkpoint was not saved: $ODDCI_CHECKPOINT holds at most %d MiB\n", box.MaxCheckpoint>>20)
	}
	if err != nil {
		s.stopProcesses()
	}
	if err != nil || outcome.Fault != "" {
		if cause := s.pool.interrupted(ctx); cause != nil {
			return box.Outcome{}, cause
		}
	}
	if err != nil || outcome.Failed() {
		return s.checkForDamage(files, outcome, err)
	}
	if files.data != nil && !s.pool.store.verifyIfDue(files.data) { // its result may be wrong
		return box.Outcome{}, errDamaged
	}
	return outcome, nil
}

func (s *slot) runInTaskDir(ctx context.Context, files installed, task box.Task, saver *checkpointSaver) (box.Outcome, error) {
	prepare := s.prepareNative
	if files.platform == box.WASI {
		prepare = s.prepareWASI
	}
	dir, run, err := prepare(files)
	if err != nil {
		return box.Outcome{}, err
	}
	if err := dir.empty(); err != nil {
		return box.Outcome{}, err
	}
	defer func() { _ = dir.empty() }() // frees the disk now; an error shows at the next task
	if namesInput(task.Args) {
		defer os.Remove(filepath.Join(dir.path, inputName))
		input, err := dir.spool(task.Stdin)
		if err != nil {
			return box.Outcome{}, err
		}
		defer input.Close()
		task.Stdin = input
	}
	if err := dir.restore(task.Checkpoint); err != nil {
		return box.Outcome{}, fmt.Errorf("write the task's checkpoint: %w", err)
	}
	stdout := &countingWriter{Writer: task.Stdout}
	task.Stdout = stdout
	outcome, err := run(ctx, files, task, saver)
	if err != nil || outcome.Failed() || !task.KeepFiles || !dir.written {
		return outcome, err
	}
	outcome.Files, err = packOutputs(filepath.Join(dir.path, outName), task.Limits.Output-stdout.count)
	if bad, ok := errors.AsType[outputError](err); ok {
		outcome.Fault, outcome.Stderr, err = bad.fault, fmt.Appendln(outcome.Stderr, bad.problem), nil
	}
	return outcome, err
}

type countingWriter struct {
	io.Writer
	count int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.count += int64(len(p))
	return w.Writer.Write(p)
}

// checkForDamage turns the failure of a task whose files are damaged into the sandbox's own.
func (s *slot) checkForDamage(files installed, outcome box.Outcome, err error) (box.Outcome, error) {
	store := s.pool.store
	if Unfit(err) { // the module compiled once, so its machine code has changed since
		store.discard(files.code)
		return box.Outcome{}, fmt.Errorf("%w: %s", errDamaged, err.Error())
	}
	if code, data := store.verify(files.code), store.verify(files.data); !code || !data {
		return box.Outcome{}, errDamaged
	}
	return outcome, err
}

// neverStarted is the outcome of a task that cannot run on any box.
func neverStarted(problem string) box.Outcome {
	return box.Outcome{ExitCode: stoppedExitCode, Fault: box.Crashed, Stderr: []byte(problem + "\n")}
}

// stopProcesses ends the slot's processes. The next task starts what it needs.
func (s *slot) stopProcesses() {
	s.stopEngine()
	for _, l := range s.launchers {
		l.stop()
	}
	s.launchers = nil
}
