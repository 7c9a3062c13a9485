package worker

import (
	"bytes"
	"context"
	"slices"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

// Execute runs one task. A fault of the sandbox becomes a failed outcome, so that
// the task is tried elsewhere and the user sees the cause.
func Execute(ctx context.Context, runner box.Runner, program box.Program, task box.Task) ([]byte, box.Outcome) {
	var output bytes.Buffer
	task.Stdout, task.KeepFiles = &output, true
	if task.Checkpoint.Save == nil { // the program finds the same variables wherever it runs
		task.Checkpoint.Save = func([]byte) {}
	}
	outcome, err := runner.Run(ctx, program, task)
	if err != nil {
		return nil, box.Outcome{Fault: box.SandboxFailed, Stderr: []byte(err.Error())}
	}
	return output.Bytes(), outcome
}

// WholeResult returns how a run ended, with its stdout and its files in one piece.
func WholeResult(stdout []byte, outcome box.Outcome) wire.Result {
	files := outcome.Files
	outcome.Files = nil
	if len(stdout)+len(files) > box.MaxPayload {
		outcome.Fault = box.TooMuchOutput
	}
	if outcome.Failed() {
		stdout, files = nil, nil
	}
	output := append(slices.Clip(stdout), files...)
	return wire.Result{Outcome: outcome, Size: len(output), Checksum: wire.OutputChecksum(output), Data: output, FileBytes: len(files)}
}

// Task returns what the run gives the sandbox.
func (r *Run) Task() box.Task {
	return box.Task{
		Args: r.Args, Stdin: bytes.NewReader(r.Input[:min(r.InputSize, len(r.Input))]), Limits: r.Limits, Seed: r.Seed, Env: r.Env,
		Checkpoint: box.Checkpoint{Last: r.checkpoint(), Save: r.Save},
	}
}
