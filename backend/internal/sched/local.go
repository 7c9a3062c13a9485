package sched

import (
	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/ops"
	"github.com/oddci/oddci/box"
)

// assignLocalTask offers the station's sandbox to each job in turn, for checks and for its replicator.
func (s *Scheduler) assignLocalTask() {
	for range s.jobs {
		if s.localBusy || !s.config.HasSandbox {
			return
		}
		t, locating := s.jobs[s.localTurn%len(s.jobs)].chooseLocalTask()
		if locating {
			return // the job keeps its turn
		}
		s.localTurn++
		if t != nil {
			s.runLocally(t)
		}
	}
}

// chooseLocalTask returns a task for the station or nil, unless it has to wait until one is located.
func (j *job) chooseLocalTask() (t *task, locating bool) {
	if j.plugin.Replicator == nil && j.plugin.Verifier == nil {
		return nil, false
	}
	for _, g := range j.groups {
		if _, portable := g.image.Programs[box.WASI]; !portable {
			continue
		}
		for _, b := range g.active {
			t, locating = b.chooseLocalTask()
			if t != nil || locating {
				return t, locating
			}
		}
	}
	return nil, false
}

func (b *block) chooseLocalTask() (t *task, locating bool) {
	if b.state != backend.Running {
		return nil, false
	}
	j := b.job
	t = b.chooseCheck()
	if t != nil || j.plugin.Replicator == nil {
		return t, false
	}
	t, _ = j.plugin.Replicator.Local(b).(*task)
	if b.locating || t == nil || t.block != b || !t.allows(j.station) {
		return nil, b.locating
	}
	return t, false
}

// Next returns nil while it has the next task located. The replicator's answer is then
// dropped, and it is asked again.
func (b *block) Next() backend.Task {
	for b.state == backend.Running && b.waiting.Len() == 0 && b.uncut > 0 && !b.locating {
		if len(b.located) == 0 {
			b.locate(b.job.station, b.job.s.assignLocalTask)
			break
		}
		t := b.cut()
		if t != nil {
			t.updateLists()
		}
	}
	if b.waiting.Len() == 0 {
		return nil
	}
	return firstTask(&b.waiting)
}

func (s *Scheduler) runLocally(t *task) {
	b := t.block
	l := s.grant(t, b.job.station)
	op := &ops.RunTask{Spec: b.spec, Input: b.prepared.Input, Span: t.span, Args: t.args, Seed: t.seed()}
	s.localBusy = true
	l.cancelLocal = b.job.startBackground(op, func(err error) {
		s.localBusy = false
		b.job.markDirty() // so that Advance offers the sandbox again
		switch {
		case l.ended:
		case err != nil:
			b.job.abort(err)
		default:
			s.receivePiece(l, op.Result)
		}
	})
}
