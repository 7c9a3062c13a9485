// Package backendtest runs jobs in virtual time. The scheduler, the journal's
// formats and the boxes' workers are the real ones; programs are Go functions, and
// the audience and the network are simulated. The same seed gives the same run.
package backendtest

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest/simnet"
	"github.com/oddci/oddci/backend/internal/journal"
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
	Seed    uint64
	Start   time.Time                  // the default is midnight UTC on 1 January 2030
	Plugins map[string]backend.Factory // beside the registered ones
	Wakeup  time.Duration              // from a box being asked for until it is busy
	TempDir string                     // for large inputs, and pre and post programs

	// The direct channel. Jitter delays each message by up to so much, and so
	// reorders them. Loss and Doubling are shares of the messages.
	RoundTrip, Jitter time.Duration
	Loss, Doubling    float64
}

// Simulation is a station with its audience. It is not safe for concurrent use.
type Simulation struct {
	joint
	config Config
	now    time.Time
	random *rand.Rand
	events deadline.Queue[func()]

	network  simnet.Network
	audience simnet.Audience // if set, it has the place of boxes and instances

	log       *failingLog
	store     *store.Store
	scheduler *sched.Scheduler
	station   *station
	ended     map[uuid.UUID]backend.JobStatus
	programs  map[box.Digest]Program
	stepTime  time.Duration // that the station's programs have taken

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
		Log: s.log, Runner: runner{s, nil}, TempDir: config.TempDir,
		Blobs: &store.Blobs{Store: blobstore.New(new(msglog.Memory)), TempDir: config.TempDir},
	}
	s.network = simnet.Network{
		Faults: simnet.Faults{Loss: config.Loss, Doubling: config.Doubling, Jitter: config.Jitter}, After: s.After, Rand: s.random,
	}
	s.joint = simnet.NewJoint(s.serve)
	s.worker = worker.NewCore(math.MaxInt, s.sendUp)
	s.Restart()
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
	for !done() {
		next, source := limit, func() {}
		consider := func(due time.Time, ok bool, act func()) {
			if ok && !due.After(next) {
				next, source = due, act
			}
		}
		due, ok := s.worker.Deadline()
		consider(due, ok, func() { s.worker.Advance(s.now) })
		due, ok = s.scheduler.Deadline()
		consider(due, ok, func() { s.scheduler.Advance() })
		due, ok = s.events.Next()
		consider(due, ok, func() {
			event, _ := s.events.Pop(s.now)
			event()
		})
		if next.After(s.now) {
			s.now = next
		}
		s.scheduler.SetTime(s.now)
		source()
		if s.log.failed {
			s.Restart()
		}
		s.startRuns()
		if !s.now.Before(limit) {
			return
		}
	}
}

// Restart kills the station and starts it again at once. What it had not yet
// committed is lost; instances, boxes and messages under way are not.
func (s *Simulation) Restart() {
	if s.scheduler != nil {
		s.scheduler.Close()
	}
	s.log.failed, s.station = false, &station{Simulation: s, watched: map[uuid.UUID]bool{}}
	config := sched.Config{Host: s.station, Store: s.store, Plugins: backend.Registered(), Seed: s.config.Seed, Boot: s.random.Uint64()}
	maps.Copy(config.Plugins, s.config.Plugins)
	if s.station.Pool = (standIn{s.station}); s.audience != nil {
		s.station.Pool = s.audience.Connect()
	}
	config.Opened = s.station.Opened()
	s.scheduler = sched.New(config, s.now)
	for _, subject := range must(s.log.Subjects(context.Background(), journal.AllNotes)) {
		if record, err := s.load(must(journal.JobOf(subject))); err == nil && record.End == nil {
			must(s.store.CountResults(context.Background(), record))
			s.scheduler.Recover(record)
		} else if err == nil {
			s.ended[record.ID] = *record.End
		}
	}
	s.scheduler.ReleaseOrphans()
}

// RestartAfter restarts the station right after it has stored so many more messages
// of its journal, wherever that finds it.
func (s *Simulation) RestartAfter(messages int) { s.log.left = messages }

// JournalLength returns the number of messages that the journal has taken.
func (s *Simulation) JournalLength() int { return s.log.stored }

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
