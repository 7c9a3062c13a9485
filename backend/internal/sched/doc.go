// Package sched is the backend's scheduler. It is a passive state machine, as in etcd's
// raft: it reads no clock, touches no file or socket, and starts no goroutine. A driver
// hands it the time and messages, takes what it asks for with [Scheduler.TakeBatch], does
// that, and tells it of each end. The files in testdata show such dialogues.
//
// A job is a DAG of blocks. A block's records are cut into tasks as boxes need them, and a
// lease gives a task to one box. The blocks with one image and one set of requirements
// share a group, which plugins see as a [backend.Crew]. A group takes its boxes from one
// instance of the pool. A box in an instance is a node, and a member of each group there
// that it suits.
//
// # Invariants
//
//  1. Each record of a running block is in exactly one place: uncut, in one open task, or
//     in one task that the journal has as accepted or failed.
//  2. A task may run many times, and at most one of its results is accepted. No box holds
//     two leases of a task, or runs it again once it has returned a result.
//  3. The box whose result is accepted hears Close only when that result is durable. Until
//     then it keeps the result, so a restart loses none.
//  4. Only a lease's holder is heard. Any message may be lost, repeated or reordered, and
//     a repeat changes nothing.
//  5. A lost lease costs no retry, and its box may take it up again until the task ends.
//  6. A block starts after all its parents are done. A job's end is its last write.
//  7. Memory grows with the number of leases, and not with the size of an input or a
//     result. flow.go has the limits.
//  8. At most one call to the pool is under way for an instance, and the pool ends up with
//     the size that was last asked for.
//
// # Scheduling
//
// The groups of an instance take turns (round robin), and a group serves its blocks by
// priority. A box gets two leases for each core, so that it fetches one task while it runs
// another. A lease that its box does not mention is sent again with exponential backoff,
// and expires after four such probes. strangers.go says who may check a result, retries.go
// which failures count, and saved.go who may continue a checkpoint.
// Plugins may replace most choices: see [backend.Plugin].
package sched
