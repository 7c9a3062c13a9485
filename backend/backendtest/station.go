package backendtest

import (
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/backend/internal/sched"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
)

const commitTime = time.Millisecond

// Audience is boxes that the caller simulates, with their pool.
type Audience struct {
	// Connect is called at each start of the station. The pool's methods must not wait.
	Connect func() backend.Pool
	// Send carries a message to a box, whose answers go to [Simulation.Receive].
	Send func(id box.ID, message []byte)
	// Delay is how long a call takes to reach the pool.
	Delay time.Duration
}

// UseAudience restarts the station with other boxes than the simulation's own.
func (s *Simulation) UseAudience(audience Audience) {
	s.audience = audience
	s.Restart()
}

// Receive hands the station a message from a box. It is lost while the station is down.
func (s *Simulation) Receive(id box.ID, message []byte) {
	if s.driver != nil {
		s.scheduler.Receive(id, message)
	}
}

// Kill takes the station down until it is restarted. What it had not yet committed is
// lost; instances, boxes and messages under way are not.
func (s *Simulation) Kill() {
	if s.driver != nil {
		for _, op := range s.scheduler.Stop() {
			_ = op.Do(context.Background(), &s.driver.env) // nobody is left to tell
		}
	}
	s.driver, s.scheduler = nil, sched.New(sched.Config{}, s.now)
}

// Restart kills the station and starts it again at once.
func (s *Simulation) Restart() {
	s.Kill()
	ctx, d := context.Background(), &driver{Simulation: s}
	d.env = ops.Env{Store: s.store, Pool: s.audience.Connect(), Post: func(call func()) { d.later(0, call) }}
	plugins := backend.Registered()
	maps.Copy(plugins, s.config.Plugins)
	s.log.failed, s.driver = false, d
	s.scheduler = sched.New(sched.Config{
		Plugins: plugins, HasSandbox: true, Seed: s.config.Seed, Boot: s.random.Uint64(), Opened: must(d.env.Pool.Opened(ctx)),
		Defaults: s.config.Defaults, Lender: s.lenderOf,
		Ended: func(status backend.JobStatus) { s.ended[status.ID] = status },
	}, s.now)
	for _, subject := range must(s.log.Subjects(ctx, journal.AllNotes)) {
		record, err := s.load(must(journal.JobOf(subject)))
		switch {
		case err != nil: // the station died while it stored the submission
		case record.End != nil:
			s.ended[record.ID] = *record.End
		default:
			must(s.store.CountResults(ctx, record))
			s.scheduler.Recover(record)
		}
	}
	s.scheduler.ReleaseOrphans()
	s.runBatches()
}

// RestartAfter restarts the station right after it has stored so many more messages
// of its journal, wherever that finds it.
func (s *Simulation) RestartAfter(messages int) { s.log.left = messages }

// JournalLength returns the number of messages that the journal has taken.
func (s *Simulation) JournalLength() int { return s.log.stored }

// driver does what a scheduler asks for, from one start of the station to the next.
type driver struct {
	*Simulation
	env     ops.Env
	commits []ops.Commit
}

// later runs f unless the station has been killed by then.
func (d *driver) later(delay time.Duration, f func()) {
	d.After(delay, func() {
		if d.driver == d {
			f()
		}
	})
}

// runBatches returns when the scheduler asks for nothing more at this moment.
func (s *Simulation) runBatches() {
	for answered := s.driver != nil; answered; {
		batch := s.scheduler.TakeBatch()
		answered = s.driver.run(&batch)
	}
}

// run reports whether it has called the scheduler.
func (d *driver) run(batch *ops.Batch) (answered bool) {
	ctx := context.Background()
	calls := d.env.Transfer(ctx, batch, func(id box.ID, message []byte) { d.audience.Send(id, slices.Clone(message)) })
	if len(d.commits) == 0 && len(batch.Commits) > 0 {
		d.later(commitTime, d.commit)
	}
	d.commits = append(d.commits, batch.Commits...)
	for _, request := range batch.Background {
		d.later(0, func() { d.runBackground(request) })
	}
	for _, request := range batch.Pool {
		call := func() { request.Done(request.Op.Do(ctx, &d.env)) }
		if d.audience.Delay > 0 {
			d.later(d.audience.Delay, call)
		} else {
			calls = append(calls, call)
		}
	}
	for _, call := range calls {
		call()
	}
	return len(calls) > 0
}

func (d *driver) commit() {
	commits := d.commits
	d.commits = nil
	err := d.env.Commit(context.Background(), commits)
	if d.log.failed {
		return
	}
	for _, commit := range must(commits, err) {
		if commit.Durable != nil {
			commit.Durable()
		}
	}
}

// runBackground ends an operation after the virtual time that its programs took.
func (d *driver) runBackground(request ops.Background) {
	before := d.stationRunTime
	err := request.Op.Do(request.Context, &d.env)
	d.later(d.stationRunTime-before, func() { request.Done(err) })
}

// failingLog is a journal whose station dies after so many messages.
type failingLog struct {
	msglog.Memory
	stored, left int
	failed       bool
}

func (l *failingLog) Append(ctx context.Context, subject string, messages iter.Seq[[]byte]) (err error) {
	for message := range messages {
		if l.failed {
			return errors.New("the station was killed")
		}
		err = errors.Join(err, l.Memory.Append(ctx, subject, slices.Values([][]byte{message})))
		l.stored++
		l.left--
		if l.left <= 0 {
			l.failed, l.left = true, math.MaxInt
		}
	}
	return err
}
