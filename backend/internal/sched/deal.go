package sched

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/worker"
)

// lookAhead bounds the blocks, and a block's waiting tasks, that are tried when
// those before them find no box.
const lookAhead = 8

// assumedLimit is the time limit that sandboxes give a task without one.
const assumedLimit = time.Hour

// offer says that the block has a task to deal.
func (b *block) offer() {
	c := b.crew
	if !b.dealing {
		b.dealing, c.dealing = true, insertByPriority(c.dealing, b)
	}
	if c.instance != nil {
		c.instance.touch()
	}
}

// deal has the instance's crews grant one lease each, in turn, until none can.
func (s *Scheduler) deal(in *instance) {
	for granted, passed := 0, 0; passed < len(in.crews); {
		if s.congested() {
			if !in.stalled {
				in.stalled, s.stalled = true, append(s.stalled, in)
			}
			return
		}
		if granted == leasesPerAdvance {
			in.touch()
			return
		}
		turn := (in.turn + passed) % len(in.crews)
		if in.crews[turn].dealOne() {
			in.turn, passed = turn+1, 0
			granted++
		} else {
			passed++
		}
	}
}

func (c *crew) dealOne() bool {
	c.job.applyStandings()
	if c.census[idle]+c.census[occupied] == 0 {
		return false
	}
	for i := 0; i < min(len(c.dealing), lookAhead); {
		b := c.dealing[i]
		if b.state != backend.Running || b.uncut == 0 && b.waiting.Len() == 0 {
			b.dealing, c.dealing = false, slices.Delete(c.dealing, i, i+1)
		} else if i++; c.mayQueue(b) && b.dealOne() {
			return true
		}
	}
	return c.replicate()
}

// mayQueue keeps the last tasks at the station until a core is idle, so that none
// waits behind a long one while another box has nothing to do. Where jobs share
// the boxes, another job's queued tasks may never let a core go idle.
func (c *crew) mayQueue(b *block) bool {
	return c.census[idle] > 0 || len(c.instance.crews) > 1 || b.uncutTasks()+int64(b.waiting.Len()+len(c.dealing)-1) > int64(c.expected())
}

func (b *block) dealOne() bool {
	for range min(b.waiting.Len(), lookAhead) {
		t := b.waiting.Front().Value.(*task)
		if b.lease(t) {
			return true
		}
		b.waiting.MoveToBack(t.inWaiting)
	}
	// Tasks that wait for particular boxes must not pile up without end.
	return b.uncut > 0 && b.waiting.Len() < 64+leasesPerCore*b.crew.members.Len() && b.lease(nil)
}

// lease finds a box for the task or, given nil, for a new one. It reports whether
// anything came of that.
func (b *block) lease(t *task) bool {
	d := demand{b, t}
	m, _ := b.crew.allocator.Pick(d).(*member)
	if m == nil || !d.Allows(m) {
		return false
	}
	if t == nil {
		t = b.cut(m)
	}
	if s := b.job.s; t != nil {
		s.push(s.grant(t, m))
	}
	return true
}

func (c *crew) replicate() bool {
	if c.census[idle] == 0 {
		return false
	}
	for _, b := range c.active {
		if b.state == backend.Running && b.uncut == 0 && b.waiting.Len() == 0 && b.leased.Len() > 0 {
			if t := b.replica(); t != nil && t.block == b && b.lease(t) {
				return true
			}
		}
	}
	return false
}

// replica returns a task for a further box. Even without a replicator that is one
// whose box has had time to run it twice, and still says that it is at work.
func (b *block) replica() *task {
	oldest := b.leased.Front().Value.(*task)
	allowed := leasesPerCore*min(cmp.Or(b.spec.Limits.Time, assumedLimit), math.MaxInt64/4) + heardProbe
	if b.job.s.now.Sub(oldest.leases[len(oldest.leases)-1].leased) > allowed {
		return oldest
	}
	if b.job.plugin.Replicator == nil {
		return nil
	}
	t, _ := b.job.plugin.Replicator.Replica(b).(*task)
	return t
}

type demand struct {
	block *block
	task  *task
}

func (d demand) Block() backend.Block { return d.block }

func (d demand) Task() backend.Task {
	if d.task == nil {
		return nil
	}
	return d.task
}

func (d demand) Allows(view backend.Member) bool {
	m, _ := view.(*member)
	return m != nil && m.crew == d.block.crew && m.Room() > 0 && (d.task == nil || d.task.allows(m))
}

// dealLocally offers the station's sandbox to each job's replicator in turn.
func (s *Scheduler) dealLocally() {
	for range s.jobs {
		if s.localBusy || s.Store.Runner == nil {
			return
		}
		s.localTurn++
		if t := s.jobs[s.localTurn%len(s.jobs)].localTask(); t != nil {
			s.runLocally(t)
		}
	}
}

func (j *job) localTask() *task {
	if j.plugin.Replicator == nil {
		return nil
	}
	for _, c := range j.crews {
		if _, portable := c.image.Programs[box.WASI]; !portable {
			continue
		}
		for _, b := range c.active {
			if b.state != backend.Running {
				continue
			}
			if t, _ := j.plugin.Replicator.Local(b).(*task); t != nil && t.block == b && t.allows(j.station) {
				return t
			}
		}
	}
	return nil
}

func (s *Scheduler) runLocally(t *task) {
	b := t.block
	l, spec := s.grant(t, b.job.station), b.spec
	run := box.Task{Args: spec.Args, Limits: spec.Limits, Stdin: b.prepared.Input.Reader(t.span)}
	s.localBusy = true
	l.stop = s.Host.Go(b.job.record.ID, func(ctx context.Context) func() {
		var result wire.Result
		program, err := s.Store.Program(ctx, spec.Image.Programs[box.WASI], spec.Image.Data)
		if err == nil {
			result.Data, result.Outcome = worker.Execute(ctx, s.Store.Runner, program, run)
			result.Size, result.Outcome.Stderr = len(result.Data), wire.ClipStderr(result.Outcome.Stderr)
		}
		return func() {
			switch s.localBusy = false; {
			case l.ended:
			case err != nil:
				b.job.abort(err)
			default:
				s.collect(l, result)
			}
		}
	})
}
