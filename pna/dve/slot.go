package dve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/tempdir"
)

const (
	stoppedExitCode = -1 // of a program that did not exit by itself
	maxArgsSize     = 64 << 10
	inputPathSize   = 256 // what a {} counts for

	// In a slot's directory.
	inputName = "input"
	tempName  = "tmp"
)

// slot runs one task at a time.
type slot struct {
	pool      *Pool
	dir       string
	tempReady bool     // $TMPDIR is there, and empty
	used      bool     // since the pool last looked
	sandbox   *sandbox // nil until a WASI task needs it

	piece, request []byte // buffers that outlive tasks
}

func (s *slot) run(ctx context.Context, files installed, task box.Task) (outcome box.Outcome, err error) {
	if problem := checkArgs(task.Args); problem != "" {
		return neverStarted(problem), nil
	}
	s.used = true
	if task.Stdin == nil {
		task.Stdin = strings.NewReader("")
	}
	if task.Stdout == nil {
		task.Stdout = io.Discard
	}
	if _, err := os.Lstat(filepath.Join(s.dir, tempName)); err != nil {
		s.startAfresh() // the process may be confined to directories that have been deleted
	}
	defer func() {
		if err != nil {
			s.startAfresh()
		}
	}()
	if err := s.resetTemp(); err != nil {
		return outcome, err
	}
	if namesInput(task.Args) {
		defer os.Remove(filepath.Join(s.dir, inputName))
		input, err := s.spool(task.Stdin)
		if err != nil {
			return outcome, fmt.Errorf("write the task's input to a file: %w", err)
		}
		defer input.Close()
		task.Stdin = input
	}

	if files.code.key.platform == box.WASI {
		outcome, err = s.runWASI(ctx, files, task)
	} else {
		outcome, err = s.runNative(ctx, files, task)
	}
	_ = s.resetTemp() // frees the disk now; an error shows at the next task
	if err != nil || outcome.Fault != "" {
		if cause := s.pool.interrupted(ctx); cause != nil {
			return box.Outcome{}, cause
		}
	}
	if err != nil || outcome.Failed() {
		return s.blame(files, outcome, err)
	}
	if files.data != nil && !s.pool.store.verifyIfDue(files.data) { // its result may be wrong
		return box.Outcome{}, errDamaged
	}
	return outcome, nil
}

// blame turns the failure of a task whose files are damaged into the sandbox's own.
func (s *slot) blame(files installed, outcome box.Outcome, err error) (box.Outcome, error) {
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

func checkArgs(args []string) (problem string) {
	size := 0
	for _, arg := range args {
		if size += len(arg) + 1 + inputPathSize*(len(splitAtInput(arg))-1); size > maxArgsSize {
			return "the arguments are over 64 KiB; put them in the input or the common data"
		}
		if strings.Contains(arg, "\x00") {
			return "an argument holds a NUL byte"
		}
	}
	return ""
}

func namesInput(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return len(splitAtInput(arg)) > 1 })
}

// withInputPath returns args with each {} replaced.
func withInputPath(args []string, path string) []string {
	replaced := make([]string, len(args))
	for i, arg := range args {
		replaced[i] = strings.Join(splitAtInput(arg), path)
	}
	return replaced
}

// spool writes the input to the file that {} names, and opens that for reading.
func (s *slot) spool(input io.Reader) (*os.File, error) {
	file, err := os.Create(filepath.Join(s.dir, inputName))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(file, input)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return os.Open(file.Name())
}

func (s *slot) resetTemp() error {
	if s.tempReady {
		return nil
	}
	temp := filepath.Join(s.dir, tempName)
	err := errors.Join(tempdir.RemoveTree(temp), os.MkdirAll(temp, 0o700))
	s.tempReady = err == nil
	return err
}

// startAfresh has the next task get a new process and a new $TMPDIR.
func (s *slot) startAfresh() {
	s.retire()
	s.tempReady = false
}

// retire ends the slot's process. The next task starts another.
func (s *slot) retire() {
	if s.sandbox != nil {
		s.sandbox.stop()
		s.sandbox = nil
	}
}
