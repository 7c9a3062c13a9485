// Package backendtest runs jobs in virtual time. The scheduler, the journal's
// formats and the boxes' workers are the real ones; programs are Go functions, and
// the audience and the network are simulated. The same seed gives the same run.
package backendtest

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest/simnet"
	"github.com/oddci/oddci/backend/internal/sched"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/blobstore"
	"github.com/oddci/oddci/internal/deadline"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/pna/worker"
)

// Config is a simulation's world. All of it is optional.
type Config struct {
	Seed     uint64
	Start    time.Time                  // the default is midnight UTC on 1 January 2030
	Plugins  map[string]backend.Factory // beside the registered ones
	Defaults backend.Defaults           // the plugins that a job gets without naming them
	Wakeup   time.Duration              // from a box being asked for until it is busy
	TempDir  string                     // for large inputs, and pre and post programs

	// The direct channel. Jitter delays each message by up to so much, and so
	// reorders them. Loss and Doubling are shares of the messages.
	RoundTrip, Jitter time.Duration
	Loss, Doubling    float64
}

// Simulation is a station with its audience. It is not safe for concurrent use.
type Simulation struct {
	config Config
	now    time.Time
	random *rand.Rand
	events deadline.Queue[func()]

	network  simnet.Network
	audience Audience

	log            *failingLog
	store          *store.Store
	scheduler      *sched.Scheduler
	driver         *driver // nil while the station is down
	ended          map[uuid.UUID]backend.JobStatus
	programs       map[box.Digest]Program
	stationRunTime time.Duration // that the station's programs have taken

	worker    *worker.Core
	boxes     []*Box
	byID      map[box.ID]*Box
	instances []*instance // the oldest first
}

// New returns a simulation without boxes or jobs.
func New(config Config) *Simulation {
	s := &Simulation{
		config: config, now: cmp.Or(config.Start, time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		random: rand.New(rand.NewPCG(config.Seed, 2)), log: &failingLog{left: math.MaxInt},
		ended: map[uuid.UUID]backend.JobStatus{}, programs: map[box.Digest]Program{}, byID: map[box.ID]*Box{},
	}
	s.store = &store.Store{
		Saved: new(msglog.Memory),
		Log:   s.log, Runner: runner{s, nil}, TempDir: config.TempDir,
		Blobs: &store.Blobs{Store: blobstore.New(new(msglog.Memory)), TempDir: config.TempDir},
	}
	s.network = simnet.Network{
		Faults: simnet.Faults{Loss: config.Loss, Doubling: config.Doubling, Jitter: config.Jitter}, After: s.After, Rand: s.random,
	}
	s.worker = worker.NewCore(math.MaxInt, s.sendToStation)
	s.UseAudience(Audience{Connect: func() backend.Pool { return pool{s} }, Send: s.sendToBox})
	return s
}

// Now returns the virtual time.
func (s *Simulation) Now() time.Time { return s.now }

// After calls f when so much virtual time has passed.
func (s *Simulation) After(d time.Duration, f func()) {
	s.events.Set(&deadline.Entry[func()]{Value: f}, s.now.Add(d))
}

// Run lets virtual time pass.
func (s *Simulation) Run(d time.Duration) { s.runUntil(s.now.Add(d), func() bool { return false }) }

func (s *Simulation) runUntil(limit time.Time, done func() bool) {
	s.runBatches()
	for !done() {
		due, act := s.nextEvent(limit)
		if due.After(s.now) {
			s.now = due
		}
		s.scheduler.SetTime(s.now)
		act()
		if s.log.failed {
			s.Restart()
		}
		s.runBatches()
		s.startRuns()
		if !s.now.Before(limit) {
			return
		}
	}
}

// nextEvent returns what happens first, or else the limit. At equal times the queued events
// come first, then the scheduler, then the boxes.
func (s *Simulation) nextEvent(limit time.Time) (next time.Time, act func()) {
	next, act = limit, func() {}
	if due, ok := s.worker.Deadline(); ok && !due.After(next) {
		next, act = due, func() { s.worker.Advance(s.now) }
	}
	if due, ok := s.scheduler.Deadline(); ok && !due.After(next) {
		next, act = due, s.scheduler.Advance
	}
	if due, ok := s.events.Next(); ok && !due.After(next) {
		next, act = due, func() {
			event, _ := s.events.Pop(s.now)
			event()
		}
	}
	return next, act
}

// newID returns an id that sorts after all earlier ones, as a job's does.
func (s *Simulation) newID() (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:], uint64(s.log.stored))
	binary.BigEndian.PutUint64(id[8:], s.random.Uint64())
	return id
}

// must is for calls that fail only when the machine's temporary directory does.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
