package sched

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
)

// Status returns that of a job which the scheduler has. It says Running until the job's
// end is durable.
func (s *Scheduler) Status(id uuid.UUID, detailed bool) (backend.JobStatus, bool) {
	if j := s.findJob(id); j != nil {
		return j.status(detailed), true
	}
	return backend.JobStatus{}, false
}

func (j *job) status(detailed bool) backend.JobStatus {
	status := backend.JobStatus{
		ID: j.record.ID, Name: j.record.Spec.Name, Owner: j.record.Spec.Owner, State: backend.Running, Error: j.problem,
		Submitted: j.record.Submitted, BoxesUsed: len(j.usedBoxes), MakespanSeconds: (j.ranBefore + j.s.now.Sub(j.started)).Seconds(),
		Seed: j.record.Seed, StoredBytes: j.stderrBytes,
	}
	if _, local := j.usedBoxes[box.ID{}]; local {
		status.BoxesUsed--
	}
	for _, b := range j.blocks {
		addProgress(&status.Progress, b.Progress())
		status.StoredBytes += b.checkpoint.Bytes + b.savedBytes
	}
	for _, g := range j.groups {
		status.Boxes += g.members.Len()
	}
	if j.lastDurable.After(j.firstLease) {
		status.TasksPerSecond = float64(status.Done-status.Resumed) / j.lastDurable.Sub(j.firstLease).Seconds()
	}
	if detailed {
		status.JobDetail = j.detail()
	}
	return status
}

func addProgress(sum *backend.Progress, p backend.Progress) {
	sum.Tasks += p.Tasks
	sum.Done += p.Done
	sum.Failed += p.Failed
	sum.Resumed += p.Resumed
	sum.Running += p.Running
	sum.Retried += p.Retried
	sum.Lost += p.Lost
	sum.Records += p.Records
	sum.RecordsDone += p.RecordsDone
	sum.WithFiles += p.WithFiles
}

// StoppedStatus returns the figures of a job that is not running, from its checkpoints.
func StoppedStatus(record *journal.Job, state backend.State) backend.JobStatus {
	status := backend.JobStatus{
		ID: record.ID, Name: record.Spec.Name, Owner: record.Spec.Owner, State: state, Submitted: record.Submitted,
		Seed: record.Seed, MakespanSeconds: record.RunTime().Seconds(),
	}
	for i := range record.Spec.Blocks {
		spec := &record.Spec.Blocks[i]
		c := record.Blocks[spec.Name]
		addProgress(&status.Progress, c.Progress)
		status.StoredBytes += c.Bytes + c.Stderr
		status.Blocks = append(status.Blocks, backend.BlockStatus{Name: spec.Name, After: spec.After, State: state, Files: record.Spec.Names.Files(spec), Progress: c.Progress})
	}
	return status
}

func (j *job) detail() backend.JobDetail {
	detail := backend.JobDetail{
		Failures: slices.Clone(j.failures), Ignored: len(j.ignored),
		UseList: j.listStandings(j.rated, false), IgnoreList: j.listStandings(j.ignored, true),
	}
	for _, b := range j.blocks {
		detail.Blocks = append(detail.Blocks, backend.BlockStatus{
			Name: b.spec.Name, After: b.spec.After, State: b.state, Priority: b.priority, Waits: b.whyWaiting(), Progress: b.Progress(),
			Files: j.record.Spec.Names.Files(b.spec),
		})
	}
	for _, g := range j.groups {
		if g.instance != nil && !slices.Contains(detail.Instances, g.instanceID) {
			detail.Instances = append(detail.Instances, g.instanceID)
		}
	}
	return detail
}

func (j *job) listStandings(ids []box.ID, ignored bool) (list []backend.BoxStanding) {
	for _, id := range ids {
		if standing := j.standings[id]; standing.Ignored == ignored {
			list = append(list, backend.BoxStanding{Box: id, Standing: standing})
		}
		if len(list) == backend.MaxListed {
			break
		}
	}
	return list
}

// whyWaiting says why the block, or a task of it, is not running.
func (b *block) whyWaiting() string {
	switch {
	case b.failedAncestor != nil:
		return fmt.Sprintf("block %s failed", b.failedAncestor.spec.Name)
	case b.job.state != backend.Running:
		return ""
	case b.held:
		return "its planner holds it back"
	case b.state == backend.Waiting && b.pendingParents > 0:
		first := b.parents[slices.IndexFunc(b.parents, func(p backend.Block) bool { return p.State() != backend.Done })]
		if b.pendingParents == 1 {
			return fmt.Sprintf("block %s is not done", first.Spec().Name)
		}
		return fmt.Sprintf("block %s and %d more are not done", first.Spec().Name, b.pendingParents-1)
	case b.state == backend.Running && b.uncut == 0 && b.group != nil && len(b.group.reservedFor) > 0:
		return "tasks are kept for the boxes that had them before the station restarted"
	case b.state == backend.Running && b.hasUnassigned():
		return b.group.whyUnassigned(b)
	}
	return ""
}

func (g *group) whyUnassigned(b *block) string {
	in, boxes := g.instance, g.members.Len()
	switch {
	case in == nil:
		return "its instance is being opened"
	case in.poolError != nil:
		return "its instance cannot be changed just now: " + in.poolError.Error()
	case g.job.s.flow.journalBehind():
		return "the journal is behind: check the station's disk"
	case in.info.Stale:
		return "the station is behind with heartbeats, and wakes no box until it has caught up"
	case g.job.s.flow.congested():
		return "boxes have yet to answer the leases that they were sent"
	case boxes == 0:
		return g.whyNoMembers() + g.job.s.latestFault()
	case b.waiting.Len() > 0 && b.neededBoxes > boxes:
		return fmt.Sprintf("a task needs the results of %d different boxes, and it has %d (%s)%s", b.neededBoxes, boxes, in.describeAudience(), g.job.s.latestFault())
	case b.waiting.Len() > 0 && b.neededBoxes > g.voters():
		return fmt.Sprintf("a task needs %d votes, and its %d boxes have %d: one host's boxes, and one address's visitors, have one vote", b.neededBoxes, boxes, g.voters())
	case b.waiting.Len() > 0 && firstTask(&b.waiting).checkable:
		return "a stranger's result waits to be checked by another owner's box or by the station"
	case g.byCapacity[idle] == 0:
		return fmt.Sprintf("its boxes are all occupied (it has %d)", boxes)
	case b.waiting.Len() > 0 && len(firstTask(&b.waiting).suspects) > 0:
		return firstTask(&b.waiting).whyNeedsAnotherBox()
	case b.waiting.Len() > 0 && len(firstTask(&b.waiting).attempts) > 0:
		return "a task waits for a box that has not run it yet"
	}
	return "its allocator waits for a better box"
}

func (g *group) whyNoMembers() string {
	needs := ""
	if len(g.require) > 0 {
		needs = " (" + g.require.String() + ")"
	}
	switch in := g.instance; {
	case g.passedOver:
		return "it has found only strangers' boxes, which get native tasks only under a quorum: set a quorum of 2, or give it only a WASI build"
	case len(in.nodes) > 0:
		return fmt.Sprintf("each of the instance's %d boxes is ignored or falls short of the requirements%s", len(in.nodes), needs)
	case g.owned() && g.size == 0:
		return "other blocks or jobs go first, and hold the boxes"
	case in.info.Audience > 0 && in.info.Suitable == 0:
		return "no box can take it" + needs + ": " + in.describeAudience()
	case in.info.Taken:
		return "every suitable box is taken by other jobs or instances, or paused: " + in.describeAudience()
	default:
		return "no box has woken and loaded the image yet: " + in.describeAudience()
	}
}

func (t *task) whyNeedsAnotherBox() string {
	i := slices.IndexFunc(t.attempts, func(a backend.Attempt) bool { return a.Outcome.Fault == box.SandboxFailed })
	return fmt.Sprintf("a task waits for another box, since the sandbox of %s failed: %s", t.attempts[i].Box, printable(string(t.attempts[i].Outcome.Stderr)))
}

func (in *instance) describeAudience() string {
	if in.info.Audience == 0 {
		return "the audience is empty, or not counted yet"
	}
	return fmt.Sprintf("%d of an audience of %d are suitable", in.info.Suitable, in.info.Audience)
}
