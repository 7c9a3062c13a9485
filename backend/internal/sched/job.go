package sched

import (
	"bytes"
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
	s      *Scheduler
	record *journal.Job
	state  backend.State
	dirty  bool // it is in Scheduler.dirtyJobs

	blocks     []*block
	groups     []*group
	blockViews []backend.Block
	groupViews []backend.Crew
	station    *member
	ready      []*block // about to start
	held       []*block // their parents are done, and the planner holds them back
	unfinished int      // blocks that are under way or may still start

	plugin    backend.Plugin // the roles that only one plugin may have
	observers []backend.Observer
	selectors []backend.Selector

	standings        map[box.ID]backend.Standing
	rated            []box.ID // the keys of standings, in order
	changedStandings []box.ID // they have yet to take effect
	ignored          []box.ID

	problem                          string
	failures                         []backend.Failure
	usedBoxes                        map[box.ID]struct{}
	started, firstLease, lastDurable time.Time
	ranBefore                        time.Duration // it was last resumed or recovered
	stderrBytes                      int64         // that its blocks keep
}

// Start runs a new or resumed job. It has durable called once the journal has that.
func (s *Scheduler) Start(record *journal.Job, durable func()) error {
	j, err := s.buildJob(record)
	if err != nil {
		return err
	}
	record.Started = s.now
	j.commitNote(journal.Note{Start: &record.Start}, durable)
	j.begin()
	return nil
}

// Recover goes on with a job that was running when the last scheduler stopped. The job
// fails if this one cannot run it, such as for lack of a plugin.
func (s *Scheduler) Recover(record *journal.Job) {
	j, err := s.buildJob(record)
	if err != nil {
		j = &job{s: s, record: record, state: backend.Running, started: s.now}
		s.jobs = append(s.jobs, j)
		j.abort(err)
		return
	}
	j.begin()
	for _, b := range j.ready {
		b.setRestoring(record.Blocks[b.spec.Name].Results != "")
	}
}

func (j *job) begin() {
	s, record := j.s, j.record
	s.jobs = append(s.jobs, j)
	slices.SortStableFunc(s.jobs, bySubmission)
	maps.Copy(j.usedBoxes, record.Boxes)
	for _, ignored := range record.Ignored {
		j.standings[ignored.Box] = ignored.Standing
		j.ignored = append(j.ignored, ignored.Box)
	}
	order, _ := record.Spec.Order() // buildJob has checked it
	for _, i := range order {
		b := j.blocks[i]
		b.loadCheckpoint(record.Blocks[b.spec.Name])
	}
	for _, g := range j.groups {
		g.chooseInstanceID()
	}
	for _, b := range j.blocks {
		b.checkReadiness()
	}
	j.markDirty()
}

func bySubmission(a, b *job) int { return a.record.Submitted.Compare(b.record.Submitted) }

func (j *job) commitNote(note journal.Note, durable func()) {
	j.s.commit(store.Write{Job: j.record.ID, Note: &note}, durable)
}

func (j *job) emit(event backend.Event) {
	for _, observer := range j.observers {
		observer.Observe(event)
	}
}

// markDirty has the job reviewed at the next Advance.
func (j *job) markDirty() {
	if !j.dirty {
		j.dirty = true
		j.s.dirtyJobs = append(j.s.dirtyJobs, j)
	}
}

// review starts the blocks that are ready and sizes the instances, or ends the job.
func (j *job) review() {
	switch {
	case j.state != backend.Running:
	case j.unfinished == 0 && j.problem != "":
		j.end(backend.Failed)
	case j.unfinished == 0:
		j.end(backend.Done)
	default:
		j.applyStandings()
		ready := j.ready
		j.ready = nil
		slices.SortFunc(ready, byPriority)
		for _, b := range ready {
			b.prepare()
		}
		j.sizeInstances()
	}
}

func (j *job) checkHeldBlocks() {
	held := j.held
	j.held = nil
	for _, b := range held {
		b.held = false
		b.checkReadiness()
	}
}

// addFailure reports whether the job's status lists the failure, as its last.
func (j *job) addFailure(failure backend.Failure) (listed bool) {
	j.problem = cmp.Or(j.problem, failure.String())
	if len(j.failures) == backend.MaxListed {
		return false
	}
	j.failures = append(j.failures, failure)
	return true
}

// abort fails the job for a fault of the station.
func (j *job) abort(err error) {
	if j.state == backend.Running {
		j.problem = err.Error()
		j.end(backend.Failed)
	}
}

// end stops all work. The final note counts the results that are on their way to the
// journal, so it is made only after an empty write has followed them.
func (j *job) end(state backend.State) {
	if j.state != backend.Running {
		return
	}
	j.state = state
	for _, g := range j.groups {
		g.endReservations()
	}
	for _, b := range j.blocks {
		b.cancel()
	}
	for _, g := range j.groups {
		g.leaveInstance()
	}
	j.s.commit(store.Write{}, j.commitEnd)
}

func (j *job) commitEnd() {
	for _, b := range j.blocks {
		b.closeInput()
	}
	status := j.status(true)
	status.State, status.Finished = j.state, j.s.now
	boxes := slices.SortedFunc(maps.Keys(j.usedBoxes), func(a, b box.ID) int { return bytes.Compare(a[:], b[:]) })
	j.commitNote(journal.Note{End: &status, Boxes: boxes}, func() {
		j.s.jobs = remove(j.s.jobs, j)
		j.s.config.Ended(status)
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
		j.changedStandings = append(j.changedStandings, id)
		j.markDirty()
	}
	if standing.Ignored {
		j.ignored = append(j.ignored, id)
		j.commitNote(journal.Note{Ignored: &backend.BoxStanding{Box: id, Standing: standing}}, nil)
	}
}

func (j *job) applyStandings() {
	for len(j.changedStandings) > 0 {
		id := j.changedStandings[0]
		j.changedStandings = j.changedStandings[1:]
		for _, g := range j.groups {
			g.applyStanding(id)
		}
	}
}
