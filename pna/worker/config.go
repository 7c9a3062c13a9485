// Package worker is the box's end of the task path: it takes leases, fetches
// their input, runs them and returns the results. One Worker serves one real box
// or a whole emulated audience, and spends nothing on a box that holds no lease.
//
// It is not a stable API, and may change in any release.
package worker

import (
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
	Runner box.Runner
	Slots  int // tasks that Runner runs at once, over all boxes

	// Alter, if set, makes an emulated box differ from the machine that runs it. It
	// may change the output, to lie, and the outcome. If it lengthens WallTime the
	// box stays occupied for the difference, without taking a slot.
	Alter func(id box.ID, output []byte, outcome box.Outcome) ([]byte, box.Outcome)
}

// Assignment is a busy box's instance and program.
type Assignment struct {
	Instance uuid.UUID
	Program  box.Program
	Cores    int // tasks that this box runs at once; the default is 1
}
