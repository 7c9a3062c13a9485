package serendipity

import (
	"math"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/serendipity/contactnet"
	"github.com/oddci/oddci/box"
)

const (
	// A plan lasts a tick, or longer in a crew so large that it is costly.
	planLife      = 250 * time.Millisecond
	planLifeByBox = 100 * time.Microsecond
	// Beyond this many tasks, and four a box, a plan is extrapolated.
	plannedTasks = 4096
)

// stationWaterFilling learns a job's task times for the allocators of its crews.
type stationWaterFilling struct {
	job   backend.Job
	times map[backend.Block]*taskTimes
}

func newStationWaterFilling(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	w := &stationWaterFilling{job, map[backend.Block]*taskTimes{}}
	for _, block := range job.Blocks() {
		w.times[block] = &taskTimes{byMember: map[backend.Member]time.Duration{}}
	}
	allocator := func(crew backend.Crew) backend.Allocator {
		return &crewFilling{stationWaterFilling: w, crew: crew, loads: map[backend.Member]load{}, plans: map[backend.Block]*shares{}}
	}
	return backend.Plugin{Allocator: allocator, Observer: w}, settings.Read()
}

func (w *stationWaterFilling) Observe(event backend.Event) {
	switch {
	case event.Kind == backend.TaskAccepted && !atStation(event.Attempt):
		w.times[event.Block].record(event.Member, event.Attempt)
	case event.Kind == backend.BlockEnded:
		clear(w.times[event.Block].byMember)
	}
}

// crewFilling plans all of a block's remaining tasks over a crew, and leases
// each box its share as it has room. A box that would be last to finish gets
// nothing, even if it is idle.
type crewFilling struct {
	*stationWaterFilling
	crew    backend.Crew
	loads   map[backend.Member]load
	roomy   memberQueue
	plans   map[backend.Block]*shares
	expires time.Time // of the plans
}

type load struct {
	leases int
	since  time.Time // when its running tasks started, at the latest
}

// shares is a plan: the tasks of a block that each box is to take in its present contact.
type shares struct {
	tasks map[backend.Member]int
	ready memberQueue
	left  int64 // tasks that were planned and are not yet leased
}

func (c *crewFilling) Update(member backend.Member) {
	before, known := c.loads[member]
	if !member.Present() {
		delete(c.loads, member)
		return
	}
	if before.leases == 0 || member.Leases() < before.leases {
		before.since = c.job.Now()
	}
	c.loads[member] = load{member.Leases(), before.since}
	c.roomy.add(member)
	if !known && len(c.loads) < plannedTasks/64 {
		clear(c.plans) // a small crew's plans are cheap, and one more box matters
	}
	for _, plan := range c.plans {
		if plan.tasks[member] > 0 {
			plan.ready.add(member)
		}
	}
}

func (c *crewFilling) Pick(demand backend.Demand) backend.Member {
	now, block := c.job.Now(), demand.Block()
	if task := demand.Task(); task != nil && len(task.Leases())+len(task.Attempts()) > 0 {
		// A further run is in no plan, and some boxes may not have it.
		suits := func(member backend.Member) bool {
			return demand.Allows(member) && member.Attributes().Hours.Include(now)
		}
		idle := func(member backend.Member) bool { return member.Leases() < member.Cores() && suits(member) }
		if member := c.roomy.next(backend.Member.Present, idle); member != nil {
			return member
		}
		return c.roomy.next(backend.Member.Present, suits)
	}
	if !now.Before(c.expires) {
		clear(c.plans)
		c.expires = now.Add(max(planLife, time.Duration(c.crew.Len())*planLifeByBox))
	}
	plan := c.plans[block]
	if plan == nil || plan.left == 0 {
		plan = c.plan(block)
		c.plans[block] = plan
	}
	member := plan.ready.next(func(member backend.Member) bool { return member.Present() && plan.tasks[member] > 0 }, demand.Allows)
	if member != nil {
		plan.tasks[member]--
		plan.left--
	}
	return member
}

func (c *crewFilling) plan(block backend.Block) *shares {
	progress := block.Progress()
	plan := &shares{tasks: map[backend.Member]int{}, left: max(progress.Tasks-progress.Done-progress.Failed-progress.Running, 1)}
	members := slices.DeleteFunc(slices.Collect(c.crew.Members()), func(member backend.Member) bool { return !member.Present() })
	boxes := c.forecast(block, members)
	untouched := slices.Clone(boxes)
	grant := func(p contactnet.Placement, tasks int) {
		if p.Start < boxes[p.Node].lentUntil() {
			plan.tasks[members[p.Node]] = tasks
			plan.ready.add(members[p.Node])
		}
	}
	var placed int64
	var level time.Duration
	for p := range contactnet.Fill(len(boxes), boxes) {
		grant(p, plan.tasks[members[p.Node]]+1)
		placed, level = placed+1, p.Complete
		if placed == min(plan.left, int64(max(plannedTasks, 4*len(boxes)))) {
			break
		}
	}
	if placed < plan.left {
		// The end is far off, so any box helps that can finish a task before it.
		end := float64(level) * float64(plan.left) / float64(placed)
		for node := range untouched {
			if p := untouched.Offer(node); p.Complete != contactnet.Never && float64(p.Complete) <= end {
				grant(p, int(min((boxes[node].lentUntil()-p.Start)/boxes[node].taskTime, math.MaxInt16))*boxes[node].cores)
			}
		}
	}
	return plan
}

// forecast describes the members' hours, speeds and present loads.
func (c *crewFilling) forecast(block backend.Block, members []backend.Member) hoursForecast {
	now := c.job.Now()
	inputBytes := block.InputBytes() / max(block.Progress().Tasks, 1)
	closed := map[box.Hours]contactnet.Calendar{}
	boxes := make(hoursForecast, len(members))
	anyFits := false
	for i, member := range members {
		hours := member.Attributes().Hours
		if _, known := closed[hours]; !known {
			closed[hours] = closedTimes(hours, now)
		}
		b := lentBox{closed: closed[hours], taskTime: c.times[block].on(member, inputBytes), cores: max(member.Cores(), 1)}
		b.taken = member.Leases() % b.cores
		if member.Leases() >= b.cores {
			b.round = time.Duration(member.Leases()/b.cores) * b.taskTime
			if c.times[block].tasks > 0 { // until then, only the ratios between boxes mean anything
				// A task that is overdue is expected to need as long again as it is late.
				b.round += (b.taskTime - now.Sub(c.loads[member].since)).Abs() - b.taskTime
			}
		}
		boxes[i] = b
		anyFits = anyFits || b.closed.Fit(0, b.taskTime) != contactnet.Never
	}
	if !anyFits { // the estimate may be wrong, and trying beats waiting for ever
		for i := range boxes {
			boxes[i].taskTime = time.Minute
		}
	}
	return boxes
}
