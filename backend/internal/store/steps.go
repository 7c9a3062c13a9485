package store

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/flatdir"
)

const (
	// StepDirs starts the names of the files and directories that pre and post programs see.
	StepDirs = "oddci-step-"

	defaultStepOutput = 4 << 30
)

// StepError is a pre or post program that ended badly.
type StepError struct {
	Step    string
	Outcome box.Outcome
}

func (e *StepError) Error() string { return "its " + e.Step + " program" }

// Program loads a WASI program and its common data.
func (s *Store) Program(ctx context.Context, code, data box.Digest) (box.Program, error) {
	if last := s.lastProgram.Load(); last != nil && last.Code.Digest == code && last.Data.Digest == data {
		return *last, nil
	}
	program := box.Program{Platform: box.WASI, Pieces: func(digest box.Digest) ([]byte, error) {
		piece, err := s.Blobs.Load(context.WithoutCancel(ctx), digest) // the program outlasts this call
		return piece.Bytes, err
	}}
	var codeErr, dataErr error
	program.Code, codeErr = s.Blobs.Load(ctx, code)
	program.Data, dataErr = s.Blobs.Load(ctx, data)
	if err := errors.Join(codeErr, dataErr); err != nil {
		return program, err
	}
	s.lastProgram.Store(&program)
	return program, nil
}

// ForgetProgram frees the program that was loaded last.
func (s *Store) ForgetProgram() { s.lastProgram.Store(nil) }

func (s *Store) runStep(ctx context.Context, name string, step backend.Step, data box.Digest, task box.Task) error {
	program, err := s.Program(ctx, step.Program, data)
	if err != nil {
		return err
	}
	task.Args, task.Limits = step.Args, step.Limits
	task.Limits.Output = cmp.Or(step.Limits.Output, defaultStepOutput)
	outcome, err := s.Runner.Run(ctx, program, task)
	if err != nil {
		return fmt.Errorf("running its %s program: %w", name, err)
	}
	if outcome.Failed() {
		return &StepError{name, outcome}
	}
	return nil
}

func (s *Store) runPre(ctx context.Context, spec *backend.BlockSpec, seed box.Seed, input io.Reader) (*records.Input, error) {
	out, err := os.MkdirTemp(s.TempDir, StepDirs)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(out)
	if err := s.runStep(ctx, "pre", spec.Pre, spec.Image.Data, box.Task{Stdin: input, Stdout: io.Discard, Out: out, Seed: seed}); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(out)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return records.Cutter{Dir: s.TempDir}.Directory(root.FS())
}

// Finish stores the output of a block that has a post program or no tasks.
func (s *Store) Finish(ctx context.Context, spec *backend.BlockSpec, p *Prepared) (output box.Digest, size int64, err error) {
	if spec.Post.IsZero() {
		return s.Blobs.Put(ctx, p.Input.Reader(p.Input.All()))
	}
	in, err := os.CreateTemp(s.TempDir, StepDirs)
	if err != nil {
		return output, 0, err
	}
	defer os.Remove(in.Name())
	packed := bufio.NewWriterSize(in, 256<<10)
	if err := errors.Join(s.packResults(ctx, p, packed), packed.Flush(), in.Close()); err != nil {
		return output, 0, rerunHint(spec.Name, err)
	}
	stdout := &records.Spool{Dir: s.TempDir}
	defer stdout.Close()
	if err := s.runStep(ctx, "post", spec.Post, spec.Image.Data, box.Task{Stdout: stdout, In: in.Name(), Seed: p.Seeding.Post()}); err != nil {
		return output, 0, err
	}
	return s.Blobs.Put(ctx, stdout.Reader())
}

// packResults packs a file for each result. A block without tasks gives its
// input's files instead, or else its whole input as one.
func (s *Store) packResults(ctx context.Context, p *Prepared, w io.Writer) error {
	name := func(first int64) string { return fmt.Sprintf("%013d", first) }
	if p.Results != "" {
		var found int64
		err := s.eachResult(ctx, p.Results, func(e *journal.Entry) error {
			found += e.Records
			return flatdir.Add(w, name(e.First), int64(len(e.Stdout())), bytes.NewReader(e.Stdout()))
		})
		return cmp.Or(err, checkComplete(found, p.Input.Len))
	}
	if !p.Input.Files() {
		return flatdir.Add(w, name(0), p.Input.Size, p.Input.Reader(p.Input.All()))
	}
	for i := range p.Input.Len {
		span, err := p.Input.Span(i, 1)
		if err == nil {
			err = flatdir.Add(w, name(i), span.Size, p.Input.Reader(span))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
