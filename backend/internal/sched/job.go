package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/store"
	"github.com/oddci/oddci/box"
)

type job struct {
	s       *Scheduler
	record  *journal.Job
	state   backend.State
	changed bool // it is in Scheduler.changedJobs

	blocks     []*block
	crews      []*crew
	blockViews []backend.Block
	crewViews  []backend.Crew
	station    *member
	ready      []*block // about to start
	held       []*block // their parents are done, and the planner says not yet
	unfinished int      // blocks that are under way or may still start

	plugin    backend.Plugin
	observers []backend.Observer
	selectors []backend.Selector

	standings map[box.ID]backend.Standing
	rated     []box.ID // the keys of standings, in order
	rerated   []box.ID // their new standing has yet to take effect
	ignored   []box.ID

	problem                          string
	failures                         []backend.Failure
	used                             map[box.ID]struct{}
	started, firstLease, lastDurable time.Time
}

// Start runs a new or resumed job. Once that is in the journal, durable runs.
func (s *Scheduler) Start(record *journal.Job, durable func()) error {
	j, err := s.layOut(record)
	if err != nil {
		return err
	}
	j.note(journal.Note{Start: &record.Start}, durable)
	j.begin()
	return nil
}

// Recover goes on with a job that was running when the last scheduler stopped. It
// fails if this one cannot run it, such as for lack of a plugin.
func (s *Scheduler) Recover(record *journal.Job) {
	j, err := s.layOut(record)
	if err == nil {
		j.begin()
		maps.Copy(j.used, record.Boxes)
		for _, b := range j.ready {
			b.setRecalling(record.Blocks[b.spec.Name].Results != "")
		}
		return
	}
	j = &job{s: s, record: record, state: backend.Running, started: s.now}
	s.jobs = append(s.jobs, j)
	j.abort(err)
}

func (j *job) begin() {
	s, record := j.s, j.record
	s.jobs = append(s.jobs, j)
	slices.SortStableFunc(s.jobs, func(a, b *job) int { return a.record.Submitted.Compare(b.record.Submitted) })
	for _, ignored := range record.Ignored {
		j.standings[ignored.Box], j.ignored = ignored.Standing, append(j.ignored, ignored.Box)
	}
	order, _ := record.Spec.Order() // layOut has checked it
	for _, i := range order {
		j.blocks[i].restore(record.Blocks[j.blocks[i].spec.Name])
	}
	for _, c := range j.crews {
		c.name()
	}
	for _, b := range j.blocks {
		b.consider()
	}
	j.touch()
}

func (j *job) note(note journal.Note, durable func()) {
	j.s.Host.Write(store.Write{Job: j.record.ID, Note: &note}, durable)
}

func (j *job) emit(event backend.Event) {
	for _, observer := range j.observers {
		observer.Observe(event)
	}
}

// touch has the job reviewed at the next Advance.
func (j *job) touch() {
	if !j.changed {
		j.changed, j.s.changedJobs = true, append(j.s.changedJobs, j)
	}
}

// review starts the blocks that are ready and fits the instances to the work, or
// ends the job.
func (j *job) review() {
	if j.state != backend.Running {
		return
	}
	if j.unfinished == 0 {
		if j.problem != "" {
			j.end(backend.Failed)
		} else {
			j.end(backend.Done)
		}
		return
	}
	j.applyStandings()
	ready := j.ready
	j.ready = nil
	slices.SortFunc(ready, byPriority)
	for _, b := range ready {
		b.prepare()
	}
	j.sizeInstances()
}

func byPriority(a, b *block) int { return cmp.Or(cmp.Compare(b.priority, a.priority), a.index-b.index) }

func (j *job) reconsiderHeld() {
	held := j.held
	j.held = nil
	for _, b := range held {
		b.held = false
		b.consider()
	}
}

func (j *job) report(failure backend.Failure) {
	j.problem = cmp.Or(j.problem, failure.String())
	if len(j.failures) < backend.MaxListed {
		j.failures = append(j.failures, failure)
	}
}

// end stops all work. The last note waits for the results on their way to the
// journal, so that it counts them.
func (j *job) end(state backend.State) {
	if j.state != backend.Running {
		return
	}
	j.state = state
	for _, c := range j.crews {
		c.endRecall()
	}
	for _, b := range j.blocks {
		b.stop()
	}
	for _, c := range j.crews {
		c.disband()
	}
	j.s.Host.Write(store.Write{}, func() {
		for _, b := range j.blocks {
			b.closeInput()
		}
		status := j.status(true)
		status.State, status.Finished = state, j.s.now
		j.note(journal.Note{End: &status}, func() {
			j.s.jobs = slices.DeleteFunc(j.s.jobs, func(other *job) bool { return other == j })
			j.s.Host.Ended(status)
		})
	})
}

func (j *job) SetStanding(id box.ID, standing backend.Standing) {
	old, known := j.standings[id]
	if old.Ignored || id == (box.ID{}) {
		return
	}
	j.standings[id] = standing
	if !known {
		j.rated = append(j.rated, id)
	}
	if standing.Ignored || standing.MaxLeases != old.MaxLeases {
		j.rerated = append(j.rerated, id)
		j.touch()
	}
	if standing.Ignored {
		j.ignored = append(j.ignored, id)
		j.note(journal.Note{Ignored: &backend.BoxStanding{Box: id, Standing: standing}}, nil)
	}
}

func (j *job) applyStandings() {
	for len(j.rerated) > 0 {
		id := j.rerated[0]
		j.rerated = j.rerated[1:]
		for _, c := range j.crews {
			c.rerate(id)
		}
	}
}

// abort fails the job for a fault of the station.
func (j *job) abort(err error) {
	j.problem = err.Error()
	j.end(backend.Failed)
}
