package serendipity

import (
	"cmp"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

const (
	maxCopies     = 3 // of one task at a time
	shortestQuiet = time.Second
	firstQuiet    = time.Minute // until a block has a result to judge by
	drawAmong     = 64          // the oldest leases, so that a draw is quick
)

// replication is the paper's two strategies for tasks that are late.
type replication struct {
	job                 backend.Job
	station, stragglers bool
	quiet               time.Duration // 0 follows each block's task times
	results             map[backend.Block]resultHistory
}

type resultHistory struct {
	last  time.Time
	count int64
	total time.Duration // from lease to result
}

func newReplication(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	r := &replication{job: job, station: true, stragglers: true, results: map[backend.Block]resultHistory{}}
	err := settings.Read(backend.Switch("station", &r.station), backend.Switch("stragglers", &r.stragglers), backend.Duration("quiet", &r.quiet))
	return backend.Plugin{Replicator: r, Observer: r}, err
}

func (r *replication) Observe(event backend.Event) {
	if event.Kind != backend.TaskAccepted {
		return
	}
	history := r.results[event.Block]
	history.last = r.job.Now()
	if event.Attempt.Box != (box.ID{}) { // the station's speed says nothing of the boxes'
		history.count++
		history.total += event.Attempt.Returned.Sub(event.Attempt.Leased)
	}
	r.results[event.Block] = history
}

// Local gives the idle station a task that no box has, or else a random one of
// those under way.
func (r *replication) Local(block backend.Block) backend.Task {
	if !r.station {
		return nil
	}
	if task := block.Next(); task != nil {
		return task
	}
	var drawn backend.Task
	seen := 0
	for task := range block.Leased() {
		if slices.ContainsFunc(task.Leases(), atStation) || slices.ContainsFunc(task.Attempts(), atStation) {
			continue
		}
		seen++
		if r.job.Rand().IntN(seen) == 0 {
			drawn = task
		}
		if seen == drawAmong {
			break
		}
	}
	return drawn
}

func atStation(run backend.Attempt) bool { return run.Box == box.ID{} }

// Replica adds one copy of a task for each quiet time in which its block
// returns nothing.
func (r *replication) Replica(block backend.Block) backend.Task {
	history := r.results[block]
	quietSince := r.job.Now().Add(-cmp.Or(r.quiet, history.quietTime()))
	if !r.stragglers || history.last.After(quietSince) {
		return nil
	}
	for task := range block.Leased() {
		leases := task.Leases()
		if leases[len(leases)-1].Leased.After(quietSince) {
			break // and so were all that follow
		}
		if len(leases) < maxCopies {
			return task
		}
	}
	return nil
}

func (h resultHistory) quietTime() time.Duration {
	if h.count == 0 {
		return firstQuiet
	}
	return max(2*h.total/time.Duration(h.count), shortestQuiet)
}
