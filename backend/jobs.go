package backend

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// The kinds of error that callers tell apart, with [errors.Is].
var (
	ErrNotFound = errors.New("not found")
	ErrInvalid  = errors.New("invalid request")
	ErrRunning  = errors.New("the job is still running: cancel it first")
	ErrNotDone  = errors.New("the job is not done")
)

// Jobs is the user's side of a backend. What a method has done is durable when
// it returns. Later versions may add methods, so embed it to wrap it.
type Jobs interface {
	// Submit starts a job whose blobs are stored. It runs afresh, unless [JobSpec.Reuse] is set.
	Submit(ctx context.Context, spec JobSpec) (uuid.UUID, error)
	// Spec returns what was submitted.
	Spec(ctx context.Context, job uuid.UUID) (JobSpec, error)
	Status(ctx context.Context, job uuid.UUID) (JobStatus, error)
	// List returns every job, the oldest first, without its [JobDetail].
	List(ctx context.Context) ([]JobStatus, error)
	// Wait returns when the job stops running. A failed job is no error.
	Wait(ctx context.Context, job uuid.UUID) (JobStatus, error)
	// Output writes the job's output or, unless the job is [Done], the finished
	// results of its childless blocks, in order.
	Output(ctx context.Context, job uuid.UUID, w io.Writer) error
	// Results is Output with a choice of block. It returns [ErrNotDone] for a job
	// that is not [Done], unless the options accept a part.
	Results(ctx context.Context, job uuid.UUID, options ResultOptions, w io.Writer) error
	// Log yields the finished and failed tasks, block by block.
	Log(ctx context.Context, job uuid.UUID) iter.Seq2[TaskRecord, error]
	// Cancel stops a job and keeps its results.
	Cancel(ctx context.Context, job uuid.UUID) error
	// Resume runs what a job has left unfinished, and what the options reach.
	Resume(ctx context.Context, job uuid.UUID, options ResumeOptions) error
	// Delete removes a job that is not running, and the blobs that only it needs.
	Delete(ctx context.Context, job uuid.UUID) error
}

// ResumeOptions change a job as it resumes.
type ResumeOptions struct {
	Spec *JobSpec `json:"spec,omitempty"` // replaces the job's; the owner stays
	From string   `json:"from,omitempty"` // this block and all after it run afresh
}

// ResultOptions pick an output of a job.
type ResultOptions struct {
	Block   string // by default the childless ones
	Partial bool   // of a block that is not done, take the finished results, in order

	// Follow writes the results in order as they finish, and returns when the job stops. Unless
	// the job is then done, the output is a partial one.
	Follow bool

	// Files asks for the tasks' output files, as a tar archive, and not for their stdout. A file
	// is TASK/NAME or, if the job has several blocks and Block names none, BLOCK/TASK/NAME.
	Files bool
	Task  int64 // with Files, only those of the tasks with this number
}

// HasOutput reports whether [Jobs.Results] has anything for the block, whole or partial.
func (b BlockStatus) HasOutput() bool { return b.State == Done || b.Done > 0 }

// Receipt is stored with a job, so that a repeat of its submission can be recognised.
type Receipt struct {
	Key  string     `json:"key"`  // the idempotency key that the owner chose
	Spec box.Digest `json:"spec"` // of the spec as it was sent
}

// Blobs stores programs, common data and inputs by digest, as streams.
type Blobs interface {
	Put(ctx context.Context, content io.Reader) (digest box.Digest, size int64, err error)
	// Get and Size return [ErrNotFound] for an unknown digest.
	Get(ctx context.Context, digest box.Digest) (io.ReadCloser, error)
	Size(ctx context.Context, digest box.Digest) (int64, error)
}

// Ledger is told of all accepted work, in order and exactly once, provided that
// it stores the credit and the cursor in one atomic write. No work is deleted
// before it is credited. Results that a job reuses are not reported again.
type Ledger interface {
	// Cursor returns the last cursor that Credit stored, or 0.
	Cursor(ctx context.Context) (uint64, error)
	// Credit is called once at a time. After an error the backend asks for the
	// cursor again, and goes on from there.
	Credit(ctx context.Context, work []Work, cursor uint64) error
}

// Work is one accepted task. The station counted its amounts, not the box.
type Work struct {
	Job        uuid.UUID
	Owner      string   // of the job
	Boxes      []box.ID // those that returned the accepted result; not the station
	Accounts   []string // that lent each box at the time, "" for none; nil for work that was stored without them
	Records    int64
	InputBytes int64
	Accepted   time.Time
}
