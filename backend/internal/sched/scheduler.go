package sched

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/deadline"
	"github.com/oddci/oddci/internal/wire"
)

const tickEvery = 250 * time.Millisecond

// Config is what a scheduler starts with.
type Config struct {
	Plugins    map[string]backend.Factory
	Defaults   backend.Defaults
	HasSandbox bool        // the station can run programs itself
	Seed       uint64      // of the plugins' randomness
	Boot       uint64      // random, so that no lease or instance gets an earlier one's id
	Opened     []uuid.UUID // instances that an earlier scheduler left

	// Lender says who answers for a box, from memory. Without it all are the operator's.
	Lender func(box.ID) backend.Lender
	// Ended is called when a job's end is durable and the scheduler has forgotten the
	// job. It must not call the scheduler.
	Ended func(backend.JobStatus)
}

// Scheduler runs jobs. It is not safe for concurrent use. Call SetTime before other calls,
// Advance at the Deadline, and TakeBatch after any of them.
type Scheduler struct {
	config   Config
	flow     flow
	batch    ops.Batch
	now      time.Time
	nextTick time.Time
	random   *rand.Rand // the plugins'
	idRandom *rand.Rand // for the ids of instances

	jobs        []*job // the oldest first
	instances   map[uuid.UUID]*instance
	reconcilers []*reconciler // of those instances, and of the ones being released
	orphans     []uuid.UUID   // of Config.Opened, those that no job has taken over

	leases     map[wire.LeaseID]*lease
	expired    map[wire.LeaseID]expiredLease
	lastLease  wire.LeaseID
	lastOrigin uint64 // of checkpoints
	probes     deadline.Queue[*lease]
	backoffs   deadline.Queue[*node]

	dirtyJobs      []*job      // to review at the next Advance
	dirtyInstances []*instance // to assign tasks in at the next Advance
	restoring      int         // blocks whose leases are still being read from the journal
	localBusy      bool        // the station's sandbox runs a task
	localTurn      int         // the job that is offered that sandbox next
	faults         []boxFault  // the latest last
}

// New returns a scheduler without jobs.
func New(config Config, now time.Time) *Scheduler {
	return &Scheduler{
		config:     config,
		now:        now,
		random:     rand.New(rand.NewPCG(config.Seed, 0)),
		idRandom:   rand.New(rand.NewPCG(config.Boot, 1)),
		instances:  map[uuid.UUID]*instance{},
		orphans:    slices.Clone(config.Opened),
		leases:     map[wire.LeaseID]*lease{},
		expired:    map[wire.LeaseID]expiredLease{},
		lastLease:  wire.LeaseID(config.Boot >> 1), // it never wraps to 0
		lastOrigin: config.Boot,
	}
}

// SetTime sets the time of the calls that follow.
func (s *Scheduler) SetTime(now time.Time) { s.now = now }

// Deadline returns when Advance next has something to do, if ever.
func (s *Scheduler) Deadline() (time.Time, bool) {
	if len(s.dirtyJobs)+len(s.dirtyInstances) > 0 {
		return s.now, true
	}
	return s.nextTick, len(s.jobs)+len(s.reconcilers) > 0
}

// Advance does what is due, and assigns tasks.
func (s *Scheduler) Advance() {
	if !s.now.Before(s.nextTick) {
		s.tick()
	}
	for len(s.dirtyJobs) > 0 {
		jobs := s.dirtyJobs
		s.dirtyJobs = nil
		for _, j := range jobs {
			j.dirty = false
			j.review()
		}
	}
	instances := s.dirtyInstances
	s.dirtyInstances = nil
	for _, in := range instances {
		in.dirty = false
		in.assignTasks()
	}
	s.assignLocalTask()
}

func (s *Scheduler) tick() {
	s.nextTick = s.now.Add(tickEvery)
	s.flow.tick(s.now)
	for range s.flow.takeProbeBudget() {
		l, due := s.probes.Pop(s.now)
		if !due {
			break
		}
		s.probe(l)
	}
	for n, due := s.backoffs.Pop(s.now); due; n, due = s.backoffs.Pop(s.now) {
		n.backingOff = false
		n.refresh()
	}
	for _, r := range slices.Clone(s.reconcilers) {
		r.step()
	}
	for _, j := range s.jobs {
		if j.state == backend.Running {
			j.emit(backend.Event{Kind: backend.Tick})
			j.checkHeldBlocks()
			j.markDirty()
		}
	}
}

// TakeBatch returns what the scheduler has asked for since the last call.
func (s *Scheduler) TakeBatch() ops.Batch {
	batch := s.batch
	s.batch, s.flow.batchBytes = ops.Batch{}, 0
	return batch
}

// BatchFull reports whether the driver has to take the batch before it hands in more
// messages, so that memory stays bounded while it is slow.
func (s *Scheduler) BatchFull() bool {
	return len(s.batch.Messages)+len(s.batch.Files) >= maxBatchLength || s.flow.batchBytes >= maxBatchBytes
}

func (s *Scheduler) send(to box.ID, body wire.TaskMessage) { s.sendWithInput(to, body, ops.Payload{}) }

func (s *Scheduler) sendWithInput(to box.ID, body wire.TaskMessage, payload ops.Payload) {
	s.batch.Messages = append(s.batch.Messages, ops.Message{To: to, Body: body, Payload: payload})
}

func (s *Scheduler) requestFile(op ops.Op, done func(error)) {
	s.batch.Files = append(s.batch.Files, ops.Request{Op: op, Done: done})
}

func (s *Scheduler) commit(w store.Write, durable func()) {
	s.batch.Commits = append(s.batch.Commits, ops.Commit{Write: w, Durable: durable})
}

func (j *job) startBackground(op ops.Op, done func(error)) context.CancelFunc {
	ctx, cancel := context.WithCancel(context.Background())
	request := ops.Background{Request: ops.Request{Op: op, Done: done}, Job: j.record.ID, Context: ctx}
	j.s.batch.Background = append(j.s.batch.Background, request)
	return cancel
}

func (s *Scheduler) findJob(id uuid.UUID) *job {
	for _, j := range s.jobs {
		if j.record.ID == id {
			return j
		}
	}
	return nil
}

// Cancel stops a job, if it is running.
func (s *Scheduler) Cancel(id uuid.UUID) {
	if j := s.findJob(id); j != nil {
		j.end(backend.Cancelled)
	}
}

// Stop returns the operations that free the scheduler's temporary files and end its
// watches. Run them when no other is under way, and do not call the scheduler again.
func (s *Scheduler) Stop() (cleanup []ops.Op) {
	for _, l := range s.leases {
		l.discardResult()
		l.discardTransfer()
	}
	for _, j := range s.jobs {
		for _, b := range j.blocks {
			b.closeInput()
		}
	}
	for _, request := range s.TakeBatch().Files {
		cleanup = append(cleanup, request.Op)
	}
	for _, r := range s.reconcilers {
		if r.watch != nil {
			cleanup = append(cleanup, ops.UnwatchInstance{Watch: r.watch})
		}
	}
	return cleanup
}
