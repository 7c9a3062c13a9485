// Package worker is the box's end of the task path: it takes leases, fetches
// their input, runs them and returns the results. One Worker serves one real box
// or a whole emulated audience, and spends nothing on a box that holds no lease.
//
// It is not a stable API, and may change in any release.
package worker

import (
	"context"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Config is what a Worker works with. Its functions are called concurrently, and
// with none of the Worker's locks held.
type Config struct {
	// Publish sends a message on the box's wire.Results subject. It may lose it.
	Publish func(id box.ID, message []byte)
	// Lookup says what a box is doing now; ok is false unless it is busy.
	Lookup func(id box.ID) (assignment Assignment, ok bool)
	Run    RunFunc
	Slots  int // calls of Run at once, over all boxes
}

// RunFunc runs a task. It has a slot until it returns, and the task has a core of its
// box until done is called, which may be later.
type RunFunc func(ctx context.Context, run *Run, done func(output []byte, outcome box.Outcome))

// RunIn runs tasks in a sandbox.
func RunIn(sandbox box.Runner) RunFunc {
	return func(ctx context.Context, run *Run, done func([]byte, box.Outcome)) {
		done(Execute(ctx, sandbox, run.Program, run.Task()))
	}
}

// Assignment is a busy box's instance and program.
type Assignment struct {
	Instance uuid.UUID
	Program  box.Program
	Cores    int // tasks that this box runs at once; the default is 1
}
