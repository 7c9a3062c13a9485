package sched

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
)

// Status tells of a job that the scheduler has. It says Running until the job's
// end is durable.
func (s *Scheduler) Status(id uuid.UUID, detailed bool) (backend.JobStatus, bool) {
	if j := s.find(id); j != nil {
		return j.status(detailed), true
	}
	return backend.JobStatus{}, false
}

func (j *job) status(detailed bool) backend.JobStatus {
	status := backend.JobStatus{
		ID: j.record.ID, Name: j.record.Spec.Name, Owner: j.record.Spec.Owner, State: backend.Running, Error: j.problem,
		Submitted: j.record.Submitted, BoxesUsed: len(j.used), MakespanSeconds: j.s.now.Sub(j.started).Seconds(),
	}
	if _, local := j.used[box.ID{}]; local {
		status.BoxesUsed--
	}
	for _, b := range j.blocks {
		add(&status.Progress, b.Progress())
		status.StoredBytes += b.checkpoint.Bytes
	}
	for _, c := range j.crews {
		status.Boxes += c.members.Len()
	}
	if j.lastDurable.After(j.firstLease) {
		status.TasksPerSecond = float64(status.Done-status.Resumed) / j.lastDurable.Sub(j.firstLease).Seconds()
	}
	if detailed {
		status.JobDetail = j.detail()
	}
	return status
}

func add(sum *backend.Progress, p backend.Progress) {
	sum.Tasks += p.Tasks
	sum.Done += p.Done
	sum.Failed += p.Failed
	sum.Resumed += p.Resumed
	sum.Running += p.Running
	sum.Retried += p.Retried
	sum.Lost += p.Lost
	sum.Records += p.Records
	sum.RecordsDone += p.RecordsDone
}

// StoppedStatus returns the figures of a job that is not running, from its checkpoints.
func StoppedStatus(record *journal.Job, state backend.State) backend.JobStatus {
	status := backend.JobStatus{ID: record.ID, Name: record.Spec.Name, Owner: record.Spec.Owner, State: state, Submitted: record.Submitted}
	for i := range record.Spec.Blocks {
		spec := &record.Spec.Blocks[i]
		c := record.Blocks[spec.Name]
		add(&status.Progress, c.Progress)
		status.StoredBytes += c.Bytes
		status.Blocks = append(status.Blocks, backend.BlockStatus{Name: spec.Name, After: spec.After, State: state, Progress: c.Progress})
	}
	return status
}

func (j *job) detail() backend.JobDetail {
	detail := backend.JobDetail{
		Failures: slices.Clone(j.failures), Ignored: len(j.ignored),
		UseList: j.listed(j.rated, false), IgnoreList: j.listed(j.ignored, true),
	}
	for _, b := range j.blocks {
		detail.Blocks = append(detail.Blocks, backend.BlockStatus{
			Name: b.spec.Name, After: b.spec.After, State: b.state, Priority: b.priority, Waits: b.waits(), Progress: b.Progress(),
		})
	}
	for _, c := range j.crews {
		if c.instance != nil && !slices.Contains(detail.Instances, c.id) {
			detail.Instances = append(detail.Instances, c.id)
		}
	}
	return detail
}

func (j *job) listed(ids []box.ID, ignored bool) (list []backend.BoxStanding) {
	for _, id := range ids {
		if standing := j.standings[id]; standing.Ignored == ignored {
			if list = append(list, backend.BoxStanding{Box: id, Standing: standing}); len(list) == backend.MaxListed {
				break
			}
		}
	}
	return list
}

// waits says why the block, or a task of it, is not running.
func (b *block) waits() string {
	switch {
	case b.doomedBy != nil:
		return fmt.Sprintf("block %s failed", b.doomedBy.spec.Name)
	case b.job.state != backend.Running:
		return ""
	case b.held:
		return "its planner holds it back"
	case b.state == backend.Waiting && b.awaited > 0:
		first := b.parents[slices.IndexFunc(b.parents, func(p backend.Block) bool { return p.State() != backend.Done })]
		if b.awaited == 1 {
			return fmt.Sprintf("block %s is not done", first.Spec().Name)
		}
		return fmt.Sprintf("block %s and %d more are not done", first.Spec().Name, b.awaited-1)
	case b.state == backend.Running && b.uncut == 0 && b.crew != nil && len(b.crew.recalledBy) > 0:
		return "tasks are kept for the boxes that had them before the station restarted"
	case b.state == backend.Running && (b.uncut > 0 || b.waiting.Len() > 0):
		return b.crew.shortage(b)
	}
	return ""
}

func (c *crew) shortage(b *block) string {
	in, boxes := c.instance, c.members.Len()
	switch {
	case in == nil:
		return "its instance is being opened"
	case in.trouble != "":
		return "its instance has trouble: " + in.trouble
	case c.job.s.journalBehind():
		return "the journal is behind: check the station's disk"
	case in.supply.Stale:
		return "the station is behind with heartbeats, and wakes no box until it has caught up"
	case c.job.s.congested():
		return "boxes have yet to answer the leases that they were sent"
	case boxes == 0:
		return c.whyEmpty() + c.job.s.latestOutage()
	case b.waiting.Len() > 0 && b.distinct > boxes:
		return fmt.Sprintf("a task needs the results of %d different boxes, and it has %d (%s)%s", b.distinct, boxes, in.audience(), c.job.s.latestOutage())
	case c.census[idle] == 0:
		return fmt.Sprintf("its boxes are all occupied (it has %d)", boxes)
	case b.waiting.Len() > 0 && len(b.waiting.Front().Value.(*task).excused) > 0:
		return b.waiting.Front().Value.(*task).whyReplaced()
	case b.waiting.Len() > 0 && len(b.waiting.Front().Value.(*task).attempts) > 0:
		return "a task waits for a box that has not run it yet"
	}
	return "its allocator waits for a better box"
}

func (c *crew) whyEmpty() string {
	switch in := c.instance; {
	case len(in.peers) > 0:
		return fmt.Sprintf("each of the instance's %d boxes is ignored or falls short of the requirements", len(in.peers))
	case c.owned() && c.size == 0:
		return "other blocks or jobs go first, and hold the boxes"
	case in.supply.Audience > 0 && in.supply.Suitable == 0:
		return "no box can take it: " + in.audience()
	default:
		return "no box has woken and loaded the image yet: " + in.audience()
	}
}

func (in *instance) audience() string {
	if in.supply.Audience == 0 {
		return "the audience is empty, or not counted yet"
	}
	return fmt.Sprintf("%d of an audience of %d are suitable", in.supply.Suitable, in.supply.Audience)
}
