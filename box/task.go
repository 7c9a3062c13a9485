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

	// KeepFiles gives the program $ODDCI_OUT, a directory whose files become [Outcome.Files].
	KeepFiles  bool
	Checkpoint Checkpoint

	// In and Out are host directories that the program sees as in/, read-only,
	// and out/, writable. Only a station sets them. In may be a file that packs a directory.
	In, Out string
}

// MaxCheckpoint is the largest checkpoint that is kept, in bytes.
const MaxCheckpoint = 8 << 20

// Checkpoint connects a task to the file $ODDCI_CHECKPOINT. Without Save it has no such file.
type Checkpoint struct {
	Last []byte // what the file holds at the start; when empty, the file does not exist

	// Save gets what the program has written, once it has closed the file or renamed another to
	// it. The content is never empty, and is Save's to keep. Calls do not overlap. A run that does
	// not succeed makes a last one for what is still unsaved, and none comes after Run returns.
	Save func(content []byte)

	// Every is the least time before each call but that last one; the default is 10 s.
	// A large checkpoint delays the next further, to keep to 32 KiB a second.
	Every time.Duration
}

// Limits bound one task. A zero field takes the runner's default.
type Limits struct {
	Time   time.Duration `json:"time,omitempty"`
	Memory int64         `json:"memory,omitempty"` // bytes
	Output int64         `json:"output,omitempty"` // bytes of stdout and Outcome.Files together; the default is MaxPayload
}

// Fault is why the sandbox stopped a program.
type Fault string

// The faults. A program that exits by itself has none. Later versions may add others.
const (
	TimedOut      Fault = "timed out"
	OutOfMemory   Fault = "out of memory"
	TooMuchOutput Fault = "too much output"
	Crashed       Fault = "crashed"
	BadOutputFile Fault = "bad output file"       // $ODDCI_OUT holds a link, or a name that [PackFiles] refuses
	TooDeep       Fault = "calls nested too deep" // for this box's interpreter; a box that compiles WASI goes deeper
	SandboxFailed Fault = "the sandbox failed"    // the box may be at fault, as when its disk is full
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

	// Files are those under $ODDCI_OUT, for [UnpackFiles]. A run that failed has none.
	Files []byte `json:"-"`
}

// Failed reports whether the task's output is to be discarded.
func (o Outcome) Failed() bool { return o.ExitCode != 0 || o.Fault != "" }

// Cause says how the task ended, such as "exit status 1" or "timed out".
func (o Outcome) Cause() string {
	return cmp.Or(string(o.Fault), "exit status "+strconv.Itoa(o.ExitCode))
}
