// Package sched is the backend's scheduler, as a passive state machine: it is
// given the time, a seed and messages, and asks its Host for all the rest.
package sched

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/deadline"
	"github.com/oddci/oddci/internal/wire"
)

const (
	tickEvery = 250 * time.Millisecond
	// leasesPerAdvance lets answers in between the leases of a large instance.
	leasesPerAdvance = 1024
)

// Host is the world around a scheduler. No method may block or call back. It runs
// the functions that it is given to run later one at a time, like all other calls.
type Host interface {
	// Send must not keep the message.
	Send(id box.ID, message []byte)
	// Write commits in order, and then runs durable, which may be nil.
	Write(w store.Write, durable func())
	// Go does blocking work for a job, and later runs the function that it returns.
	Go(job uuid.UUID, work func(context.Context) func()) (cancel func())

	// Hold opens or resizes an instance, and Attach follows one of the user's.
	// Either leads to calls of Members, Supply and InstanceFailed, until Release,
	// which dismantles the former kind and leaves the latter alone.
	Hold(backend.InstanceSpec)
	Attach(instance uuid.UUID)
	Release(instance uuid.UUID)
	Evict(instance uuid.UUID, id box.ID)

	// Ended says that a job's end is durable. The scheduler has forgotten it.
	Ended(backend.JobStatus)
}

// Config is what a scheduler starts with.
type Config struct {
	Host     Host
	Store    *store.Store
	Plugins  map[string]backend.Factory
	Defaults backend.Defaults
	Seed     uint64      // of the plugins' randomness
	Boot     uint64      // random, so that no lease or instance gets an earlier one's id
	Opened   []uuid.UUID // instances that an earlier scheduler left
}

// Scheduler runs jobs. Tell it the time with SetTime before a batch of calls, and
// call Advance after the batch and at its Deadline.
type Scheduler struct {
	Config
	flow
	now      time.Time
	nextTick time.Time
	random   *rand.Rand // the plugins'
	names    *rand.Rand

	jobs      []*job // the oldest first
	instances map[uuid.UUID]*instance
	leases    map[wire.LeaseID]*lease
	lapsed    map[wire.LeaseID]lapse
	lastLease wire.LeaseID
	probes    deadline.Queue[*lease]
	rests     deadline.Queue[*peer]

	changedJobs      []*job
	changedInstances []*instance
	stalled          []*instance // they wait for a congestion to end
	recalling        int         // blocks whose leases are still being read from the journal
	localBusy        bool
	localTurn        int
	outages          []outage // the latest last

	input, message []byte // what is being sent
}

// New returns a scheduler without jobs.
func New(config Config, now time.Time) *Scheduler {
	return &Scheduler{
		Config: config, now: now, lastLease: wire.LeaseID(config.Boot >> 1), // it never wraps to 0
		random: rand.New(rand.NewPCG(config.Seed, 0)), names: rand.New(rand.NewPCG(config.Boot, 1)),
		instances: map[uuid.UUID]*instance{}, leases: map[wire.LeaseID]*lease{}, lapsed: map[wire.LeaseID]lapse{},
	}
}

// SetTime sets the time of the calls that follow.
func (s *Scheduler) SetTime(now time.Time) { s.now = now }

// Deadline returns when Advance next has something to do, if ever.
func (s *Scheduler) Deadline() (time.Time, bool) {
	if len(s.changedJobs)+len(s.changedInstances) > 0 {
		return s.now, true
	}
	return s.nextTick, len(s.jobs) > 0
}

// Advance does what is due, and deals tasks.
func (s *Scheduler) Advance() {
	if !s.now.Before(s.nextTick) {
		s.tick()
	}
	for len(s.changedJobs) > 0 {
		changed := s.changedJobs
		s.changedJobs = nil
		for _, j := range changed {
			j.changed = false
			j.review()
		}
	}
	changed := s.changedInstances
	s.changedInstances = nil
	for _, in := range changed {
		in.changed = false
		s.deal(in)
	}
	s.dealLocally()
}

func (s *Scheduler) tick() {
	s.nextTick = s.now.Add(tickEvery)
	s.ageUnheard()
	for range s.probeBudget() {
		l, due := s.probes.Pop(s.now)
		if !due {
			break
		}
		s.probe(l)
	}
	for p, due := s.rests.Pop(s.now); due; p, due = s.rests.Pop(s.now) {
		p.resting = false
		p.refresh()
	}
	for _, j := range s.jobs {
		if j.state == backend.Running {
			j.emit(backend.Event{Kind: backend.Tick})
			j.reconsiderHeld()
			j.touch()
		}
	}
}

func (s *Scheduler) find(id uuid.UUID) *job {
	if i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.record.ID == id }); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

// Cancel stops a job, if it is running.
func (s *Scheduler) Cancel(id uuid.UUID) {
	if j := s.find(id); j != nil {
		j.end(backend.Cancelled)
	}
}

// ReleaseOrphans releases the instances that an earlier scheduler left and that no
// job has taken over.
func (s *Scheduler) ReleaseOrphans() {
	for _, id := range s.Opened {
		s.Host.Release(id)
	}
	s.Opened = nil
}

// Close frees the temporary files of a scheduler that is not called again.
func (s *Scheduler) Close() {
	for _, l := range s.leases {
		l.output.Close()
	}
	for _, j := range s.jobs {
		for _, b := range j.blocks {
			b.closeInput()
		}
	}
}
