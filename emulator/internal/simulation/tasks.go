package simulation

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/agent"
	"github.com/oddci/oddci/pna/worker"
)

func (t *tuner) lease(id box.ID, data []byte) {
	message, err := wire.ParseTaskMessage(data)
	t.w.check(err)
	if err != nil {
		return
	}
	var assigned *worker.Assignment
	if assignment, busy := agent.Assignment(t.boxes, id); busy {
		assigned = &assignment
	}
	t.worker.Receive(t.clock(), id, message, assigned)
	t.startRuns()
}

func (t *tuner) answer(id box.ID, message []byte) {
	w, l, c := t.w, t.w.links[id], t.cellOf(id)
	relay := func() {
		c.up(func(s *station) {
			if s.routes[id.Shard()].Cell == c.shards {
				w.Receive(id, message)
			}
		})
	}
	w.carry(l, &l.up, wire.Results, message, func() {
		if c != nil {
			c.whenRunning(relay)
		} else if w.station != nil {
			w.Receive(id, message)
		}
	})
}

func (t *tuner) startRuns() {
	core := t.worker
	for run := core.Start(); run != nil; run = core.Start() {
		t.checkMembership(run)
		output, takes := t.w.task(run)
		aborted := false
		run.Abort = func() { aborted = true }
		t.w.After(takes, func() {
			if t.worker == core && !aborted {
				t.checkMembership(run)
				core.Finish(t.clock(), run, output, box.Outcome{WallTime: takes, CPUTime: takes, PeakShare: 1})
				t.startRuns()
			}
		})
	}
}

func (t *tuner) checkMembership(run *worker.Run) {
	if status, _ := t.boxes.Box(t.w.links[run.Box].index); status.State != box.Busy || status.Instance != run.Instance {
		t.w.failf("box %s runs a task of %s while it is %s in %s", run.Box, run.Instance, status.State, status.Instance)
	}
}
