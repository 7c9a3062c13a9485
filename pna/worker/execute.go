package worker

import (
	"bytes"
	"context"

	"github.com/oddci/oddci/box"
)

// Execute runs one task. A fault of the sandbox becomes a failed outcome, so that
// the task is tried elsewhere and the user sees the cause.
func Execute(ctx context.Context, runner box.Runner, program box.Program, task box.Task) ([]byte, box.Outcome) {
	var output bytes.Buffer
	task.Stdout = &output
	outcome, err := runner.Run(ctx, program, task)
	switch {
	case err != nil:
		return nil, box.Outcome{Fault: box.SandboxFailed, Stderr: []byte(err.Error())}
	case output.Len() > box.MaxPayload:
		outcome.Fault = box.TooMuchOutput
	}
	return output.Bytes(), outcome
}

// Task returns what the run gives the sandbox.
func (r *Run) Task() box.Task {
	return box.Task{Args: r.Args, Stdin: bytes.NewReader(r.Input), Limits: r.Limits, Seed: r.Seed, Env: r.Env}
}
