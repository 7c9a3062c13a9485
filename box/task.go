package box

import (
	"cmp"
	"context"
	"io"
	"strconv"
	"time"
)

// MaxPayload is the largest input or result of one task, in bytes.
const MaxPayload = 64 << 20

// Runner runs programs in a sandbox. It is safe for concurrent use.
type Runner interface {
	// Run returns an error only when the sandbox is at fault or ctx ends. What
	// the program does wrong is in the Outcome.
	Run(ctx context.Context, program Program, task Task) (Outcome, error)
}

// Task is one run of a program as a Unix filter.
type Task struct {
	Args   []string  // "{}" in an argument names a file that holds the input; "{{}}" is a literal {}
	Stdin  io.Reader // nil is empty
	Stdout io.Writer
	Limits Limits
	Seed   Seed
	Env    []string // NAME=VALUE, besides the sandbox's own

	// In and Out are host directories that the program sees as in/, read-only,
	// and out/, writable. Only a station sets them.
	In, Out string
}

// Limits bound one task. A zero field takes the runner's default.
type Limits struct {
	Time   time.Duration `json:"time,omitempty"`
	Memory int64         `json:"memory,omitempty"` // bytes
	Output int64         `json:"output,omitempty"` // bytes of stdout; the default is MaxPayload
}

// Fault is why the sandbox stopped a program.
type Fault string

// The faults. A program that exits by itself has none. Later versions may add others.
const (
	TimedOut      Fault = "timed out"
	OutOfMemory   Fault = "out of memory"
	TooMuchOutput Fault = "too much output"
	Crashed       Fault = "crashed"
	SandboxFailed Fault = "the sandbox failed" // the box may be at fault, as when its disk is full
)

// Outcome is how a task ended.
type Outcome struct {
	ExitCode   int
	Fault      Fault
	Stderr     []byte // its start and end, when it is long
	WallTime   time.Duration
	CPUTime    time.Duration
	PeakShare  float64 // the highest share of a core that it had in any one second
	PeakMemory int64   // bytes
}

// Failed reports whether the task's output is to be discarded.
func (o Outcome) Failed() bool { return o.ExitCode != 0 || o.Fault != "" }

// Cause says how the task ended, such as "exit status 1" or "timed out".
func (o Outcome) Cause() string {
	return cmp.Or(string(o.Fault), "exit status "+strconv.Itoa(o.ExitCode))
}
