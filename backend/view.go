package backend

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
)

// Job is a plugin's view of its job. Like the views that it leads to, it is
// live, comparable, valid only within the scheduler's calls, and implemented by
// the scheduler alone, so later versions may add methods.
// Specs and slices are read-only.
type Job interface {
	ID() uuid.UUID
	Spec() *JobSpec
	Blocks() []Block // in the spec's order
	Crews() []Crew
	// Station yields the station's running jobs, this one too, the oldest first.
	Station() iter.Seq[Job]
	Now() time.Time
	Rand() *rand.Rand

	// Standing returns what SetStanding last set, by any of the job's plugins.
	Standing(box.ID) Standing
	// SetStanding rates a box for this job, once the current call has returned.
	// Ignoring is final: the box loses its leases and, unless the instance is the
	// user's, is evicted and replaced.
	SetStanding(box.ID, Standing)
}

// Standing is how far a job trusts a box.
type Standing struct {
	Ignored   bool   `json:"ignored,omitempty"`
	MaxLeases int    `json:"max_leases,omitempty"` // at once; 0 leaves it at two per core
	Reason    string `json:"reason,omitempty"`     // shown in the job's status
}

// Block is a plugin's view of a block.
type Block interface {
	Spec() *BlockSpec
	Parents() []Block
	Children() []Block
	Crew() Crew // nil for a block without tasks
	State() State
	Priority() float64
	Progress() Progress
	// Uncut is the number of records that are neither finished nor in a task.
	Uncut() int64
	// InputBytes is the size of all its records, once it runs.
	InputBytes() int64
	// Leased yields the tasks that have a lease, the one leased longest ago first.
	// A further lease moves a task to the end.
	Leased() iter.Seq[Task]
	// Next returns a task that waits for a box, cut for the station if need be, or
	// nil. It is for [Replicator.Local].
	Next() Task
}

// Crew is the boxes that serve those blocks of a job that have the same image
// and requirements. It has an instance of its own, or a part of the user's.
type Crew interface {
	Blocks() []Block
	Require() box.Requirements
	Members() iter.Seq[Member]
	Len() int    // members that are not ignored
	Idle() int   // members that have room and an idle core
	Wanted() int // boxes that its runnable tasks could use, within the job's size
	// Supply is the pool's last word on the instance; zero until it is open.
	Supply() InstanceInfo
}

// Member is a box in a crew. One that leaves and joins again is a new Member.
// The station, when it runs a task, is a Member with the zero id and no crew.
type Member interface {
	ID() box.ID
	Attributes() *box.Attributes
	Crew() Crew
	Present() bool // false once it has left or is ignored
	Cores() int    // tasks that it runs at once; further leases queue on the box
	Leases() int   // that it holds, of any job
	Room() int     // further leases that this job may give it now
}

// Task is a plugin's view of a run of records.
type Task interface {
	Block() Block
	First() int64 // counted from 0
	Records() int64
	InputBytes() int64
	// Leases are the runs under way, and Attempts those that have ended, both the
	// oldest first. A lost lease leaves no attempt.
	Leases() []Attempt
	Attempts() []Attempt
}

// Attempt is one run of a task on one box. Until it ends, only Box, Lender and
// Leased are set.
type Attempt struct {
	Box         box.ID // zero for the station
	Lender      Lender // of the box, when it got the lease
	Leased      time.Time
	Returned    time.Time
	Outcome     box.Outcome // the box's own word
	Result      box.Digest  // of the output; set when the job has a Verifier
	OutputBytes int64
}
