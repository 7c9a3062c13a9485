package backend

import (
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// State is how far a job or a block has come.
type State string

// The states. A job is only ever in the last four.
const (
	Waiting   State = "waiting"   // for its parents or its planner
	Preparing State = "preparing" // its input is being read, or its pre program runs
	Finishing State = "finishing" // its post program runs
	Running   State = "running"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Progress counts the tasks of a job or a block.
type Progress struct {
	Tasks       int64 `json:"tasks"`   // an estimate while a Sizer is still cutting; a waiting block has none
	Done        int64 `json:"done"`    // durable results, with the resumed ones
	Failed      int64 `json:"failed"`  // out of retries
	Resumed     int64 `json:"resumed"` // results found in the journal
	Running     int64 `json:"running"` // leases that boxes hold
	Retried     int64 `json:"retried"` // failed runs that were tried again
	Lost        int64 `json:"lost"`    // leases that ended with their box, or by its fault
	Records     int64 `json:"records"`
	RecordsDone int64 `json:"records_done"`
	WithFiles   int64 `json:"with_files,omitempty"` // of Done, those that wrote output files
}

// JobStatus is a job at one moment.
type JobStatus struct {
	ID        uuid.UUID `json:"job"`
	Name      string    `json:"name,omitempty"`
	Owner     string    `json:"owner,omitempty"`
	State     State     `json:"state"`
	Error     string    `json:"error,omitempty"` // the first failure, set as soon as it happens
	Seed      uint64    `json:"seed"`            // as [JobSpec.Seed] it repeats the run
	Submitted time.Time `json:"submitted"`
	Finished  time.Time `json:"finished,omitzero"`
	Progress
	Boxes           int     `json:"boxes"`            // at its disposal now
	BoxesUsed       int     `json:"boxes_used"`       // that returned an accepted result, over all resumptions
	MakespanSeconds float64 `json:"makespan_seconds"` // that it has run, over all resumptions and with wakeups
	TasksPerSecond  float64 `json:"tasks_per_second"` // from the first lease to the last durable result
	StoredBytes     int64   `json:"stored_bytes"`     // of results, stderr, checkpoints and blocks' outputs
	JobDetail
}

// MaxListed bounds each list of failures and boxes in a [JobDetail].
const MaxListed = 50

// JobDetail is the part of a status that lists leave out.
type JobDetail struct {
	Blocks     []BlockStatus `json:"blocks,omitempty"`
	Failures   []Failure     `json:"failures,omitempty"`
	Instances  []uuid.UUID   `json:"instances,omitempty"`
	UseList    []BoxStanding `json:"use_list,omitempty"` // boxes that a plugin has rated and that get leases
	IgnoreList []BoxStanding `json:"ignore_list,omitempty"`
	Ignored    int           `json:"ignored,omitempty"` // the whole IgnoreList's length
}

// BlockStatus is a block at one moment.
type BlockStatus struct {
	Name     string     `json:"name"`
	After    []string   `json:"after,omitempty"`
	State    State      `json:"state"`
	Priority float64    `json:"priority"`
	Waits    string     `json:"waits,omitempty"` // why it, or a task of it, is not running
	Files    BlockFiles `json:"files,omitzero"`
	Progress
}

// BoxStanding is a box on a job's UseList or IgnoreList.
type BoxStanding struct {
	Box box.ID `json:"box"`
	Standing
}

// Failure is a task that is out of retries, or a block's step that failed.
type Failure struct {
	Block    string    `json:"block"`
	Input    string    `json:"input"`             // such as "lines 11 to 20 of corpus.txt" or "its pre program"
	Excerpt  string    `json:"excerpt,omitempty"` // how the input starts
	Runs     int       `json:"runs,omitempty"`
	Box      box.ID    `json:"box,omitzero"` // of the last run
	ExitCode int       `json:"exit_code"`
	Fault    box.Fault `json:"fault,omitempty"`
	Reason   string    `json:"reason,omitempty"` // when no run is at fault, such as a quorum not reached
	Stderr   string    `json:"stderr,omitempty"` // as the program wrote it, so escape it for a terminal
}

// String says in one line what failed and how.
func (f Failure) String() string {
	cause := fmt.Sprintf("exit status %d", f.ExitCode)
	if f.Reason != "" {
		cause = f.Reason
	} else if f.Fault != "" {
		cause = string(f.Fault)
	}
	if f.Runs > 1 {
		cause += fmt.Sprintf(" (%d runs)", f.Runs)
	}
	return fmt.Sprintf("block %s, %s: %s", f.Block, f.Input, cause)
}

// TaskRecord is one line of a job's log.
type TaskRecord struct {
	Block       string        `json:"block"`
	Task        int64         `json:"task"`  // its number in the block, from 1; where a [Sizer] cuts tasks, that of its first record
	First       int64         `json:"first"` // its first record, counted from 0
	Records     int64         `json:"records"`
	Box         box.ID        `json:"box"` // zero for the station
	Leased      time.Time     `json:"leased"`
	Elapsed     time.Duration `json:"elapsed"`   // from lease to result, by the station's clock
	WallTime    time.Duration `json:"wall_time"` // this and the next two are the box's word
	CPUTime     time.Duration `json:"cpu_time"`
	PeakMemory  int64         `json:"peak_memory"`
	InputBytes  int64         `json:"input_bytes"`
	OutputBytes int64         `json:"output_bytes"`
	Runs        int           `json:"runs"`
	Failed      bool          `json:"failed,omitempty"`
	ExitCode    int           `json:"exit_code"`
	Fault       box.Fault     `json:"fault,omitempty"`
	Reused      bool          `json:"reused,omitempty"` // taken over from another job, or another version of this one

	Input     string   `json:"input,omitempty"`      // the name of the file that its first record is in
	Params    []string `json:"params,omitempty"`     // NAME=VALUE: its parameters, or the columns that its arguments name
	FileBytes int64    `json:"file_bytes,omitempty"` // the part of OutputBytes that is output files

	// Stderr is its start and end, as the program wrote it. Once a job has kept
	// [MaxStderrBytes], later tasks that wrote any have only StderrDropped.
	Stderr        string `json:"stderr,omitempty"`
	StderrDropped bool   `json:"stderr_dropped,omitempty"`
}

// Matches reports whether this is the task with that number in that block. "" and 0 match any.
func (t *TaskRecord) Matches(block string, task int64) bool {
	return (block == "" || t.Block == block) && (task == 0 || t.Task == task)
}
