package backendtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/flatdir"
	"github.com/oddci/oddci/pna/worker"
)

// Program stands for a task, pre or post program. The outcome's WallTime is how
// long it takes in virtual time, so this is also where a box is slow, or lies.
type Program func(Call) box.Outcome

// Call is one run of a [Program].
type Call struct {
	Box     *Box // nil at the station
	Now     time.Time
	Input   []byte
	Args    []string
	Seed    box.Seed
	Stdout  io.Writer
	In, Out string // a post program's and a pre program's directory
}

// Copy returns a program that copies its input, in so much time.
func Copy(takes time.Duration) Program {
	return func(call Call) box.Outcome {
		if _, err := call.Stdout.Write(call.Input); err != nil {
			return box.Outcome{ExitCode: 1}
		}
		return box.Outcome{WallTime: takes, CPUTime: takes, PeakShare: 1}
	}
}

// Program stores a program, each time under a new digest.
func (s *Simulation) Program(program Program) box.Digest {
	digest := s.Put(fmt.Appendf(nil, "program %d", len(s.programs)))
	s.programs[digest] = program
	return digest
}

// Image stores a program as a WASI image.
func (s *Simulation) Image(program Program) box.Image {
	return box.Image{Programs: map[box.Platform]box.Digest{box.WASI: s.Program(program)}}
}

// runner is the sandbox of a box or, without one, of the station.
type runner struct {
	*Simulation
	box *Box
}

func (r runner) Run(_ context.Context, program box.Program, task box.Task) (box.Outcome, error) {
	run, known := r.programs[program.Code.Digest]
	if !known {
		return box.Outcome{}, fmt.Errorf("%s is not a program of this simulation", program.Code.Digest)
	}
	if task.Stdin == nil {
		task.Stdin = strings.NewReader("")
	}
	input, err := io.ReadAll(task.Stdin)
	if err != nil {
		return box.Outcome{}, err
	}
	if task.In != "" {
		dir := task.In + ".d"
		defer os.RemoveAll(dir)
		if err := unpack(task.In, dir); err != nil {
			return box.Outcome{}, err
		}
		task.In = dir
	}
	outcome := run(Call{Box: r.box, Now: r.now, Input: input, Args: task.Args, Seed: task.Seed, Stdout: task.Stdout, In: task.In, Out: task.Out})
	if limit := task.Limits.Time; limit > 0 && outcome.WallTime > limit {
		outcome.WallTime, outcome.Fault = limit, box.TimedOut
	}
	if r.box == nil {
		r.stationRunTime += outcome.WallTime
	}
	return outcome, nil
}

// unpack gives a post program, which has no sandbox here, the results as real files.
func unpack(path, dir string) error {
	packed, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	files, err := flatdir.Index(bytes.NewReader(packed), int64(len(packed)))
	err = errors.Join(err, os.Mkdir(dir, 0o700))
	for name, file := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), must(io.ReadAll(file)), 0o600))
	}
	return err
}

func (s *Simulation) startRuns() {
	for run := s.worker.Start(); run != nil; run = s.worker.Start() {
		output, outcome := worker.Execute(context.Background(), runner{s, s.byID[run.Box]}, run.Program, run.Task())
		s.After(outcome.WallTime, func() { s.worker.Finish(s.now, run, output, outcome) })
	}
}
