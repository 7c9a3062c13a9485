package backend

// Plugin is the decisions that one plugin makes for one job. It leaves the
// others nil. A job may have many Observers and Selectors, and at most one of
// each other kind.
//
// The scheduler makes every call from one goroutine, so a plugin needs no lock.
// It must not block, should take time and randomness from its [Job], and should
// not walk over all boxes or tasks on each call. After a restart it is made anew.
type Plugin struct {
	Planner    Planner
	Selector   Selector
	Allocator  func(Crew) Allocator // called once for each crew
	Replicator Replicator
	Sizer      Sizer
	Verifier   Verifier
	Observer   Observer
}

// Planner decides when blocks start, and which go first. Without one, a block
// starts when its parents are done, and earlier blocks of the spec go first.
type Planner interface {
	// Priority is asked once. Tasks of a higher priority are dealt first, overtake
	// those queued on a box, and have first call on the job's boxes.
	Priority(Block) float64
	// Readiness is asked of a waiting block at the start and whenever a parent
	// starts or ends. Once its parents are done it is asked on every tick.
	Readiness(Block) Readiness
}

// Readiness is what a waiting block may do.
type Readiness int

// The degrees of readiness.
const (
	Held  Readiness = iota // nothing yet
	Aired                  // put its image on air, and wake no box for it
	Ready                  // start; until its parents are done this means Aired
)

// Selector decides which boxes a job wakes. Without one, any that meet the
// requirements.
type Selector interface {
	// Shape may change the Scale and Require of the crew's instance, which count
	// when it opens, and its Size, which counts whenever the job's needs change
	// and on every tick. It is not asked about an instance of the user's.
	Shape(Crew, *InstanceSpec)
}

// Allocator decides which member of a crew gets the next task. Without one,
// boxes with an idle core are served first come, first served.
type Allocator interface {
	// Update says that a member has joined or left, or that its attributes, leases
	// or room have changed.
	Update(Member)
	// Pick returns a member that the demand allows, or nil to wait. It is asked
	// only while some member has room, and again after an Update or a tick.
	Pick(Demand) Member
}

// Demand is a task in search of a box. Like a [Job], only the scheduler implements it.
type Demand interface {
	Block() Block
	// Task is nil for a task that will be cut once its box is known.
	Task() Task
	// Allows reports whether the member has room and may run the task. Refused are
	// those that hold it or have run it, and the other boxes of such a stranger.
	Allows(Member) bool
}

// Replicator decides which tasks run more than once, for speed. The first result
// that counts ends the other leases. Without one, only a task does that is long
// past its time limit.
type Replicator interface {
	// Replica returns a task to lease to one more box, or nil. It is asked, again
	// and again, while the block has nothing else to deal and a box is idle.
	Replica(Block) Task
	// Local returns a task to run at the station, or nil. It is asked while the
	// station's sandbox is idle, for running blocks with a WASI program.
	Local(Block) Task
}

// Sizer decides how large tasks are. Without one, [BlockSpec] fixes that.
type Sizer interface {
	// Adapts is asked once, and not of a block whose tasks are files. Where it says
	// yes, Chunk and Tasks are only hints, and a lost task's records are cut anew.
	Adapts(Block) bool
	// Records returns the size of the task that is about to go to the member. The
	// task gets at least one record, and fewer than asked where it meets finished
	// records or [box.MaxPayload].
	Records(Block, Member) int64
}

// Verifier decides whether a result counts. Without one, the first does.
type Verifier interface {
	// Judge is asked when a task gets its first lease, before it has any result,
	// and then after each run that did not fail.
	Judge(Task) Verdict
}

// Verdict is what a task still lacks. The zero value accepts its newest result.
type Verdict struct {
	Need    int    // further results, each from a box, and a stranger, that has returned none
	Station bool   // the station runs the task if the crew has no such box
	Failure string // if set, the task fails for this reason
}

// Observer follows a job, to learn speeds or to rate boxes. It hears of an event
// before any decision that follows from it is asked for.
type Observer interface {
	Observe(Event)
}

// Event is something that happened to a job. Its kind says which fields are set.
type Event struct {
	Kind    EventKind
	Member  Member
	Block   Block
	Task    Task
	Attempt Attempt
}

// EventKind tells events apart. Ignore kinds that you do not know.
type EventKind int

// The kinds of event.
const (
	Tick          EventKind = iota // four times a second
	MemberJoined                   // Member
	MemberChanged                  // Member: its attributes
	MemberLeft                     // Member
	BlockStarted                   // Block: its records are counted
	BlockEnded                     // Block: done or failed
	Leased                         // Member, Block, Task, Attempt
	Returned                       // Member, Block, Task, Attempt: a run ended, well or not
	Lost                           // Member, Block, Task, Attempt: the box left, declined or fell silent
	Revoked                        // Member, Block, Task, Attempt: the lease is no longer needed
	TaskAccepted                   // Member, Block, Task, and the Attempt that counts
	TaskFailed                     // Block, Task
)
