package serendipity

import (
	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/dag"
)

// The names under which this package registers its plugins.
const (
	// PlannerName orders a job's blocks, and airs their images early.
	PlannerName = "serendipity"
	// ReplicationName runs unfinished tasks a second time. Its settings are the
	// switches "station" and "stragglers", both on, and the duration "quiet".
	ReplicationName = "replication"
	// WaterFillingName gives each task to the box that will return it first.
	WaterFillingName = "waterfilling"
)

func init() {
	backend.Register(PlannerName, newPlanner)
	backend.Register(ReplicationName, newReplication)
	backend.Register(WaterFillingName, newStationWaterFilling)
}

type planner struct {
	priorities map[backend.Block]float64
	started    map[backend.Block]int // how many of a block's first parents are known to be under way
}

func newPlanner(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	graph, err := dag.Of(job.Spec())
	if err != nil {
		return backend.Plugin{}, err
	}
	p := &planner{map[backend.Block]float64{}, map[backend.Block]int{}}
	blocks := job.Blocks()
	for i, priority := range graph.Priorities() {
		p.priorities[blocks[i]] = priority
	}
	return backend.Plugin{Planner: p}, settings.Read()
}

func (p *planner) Priority(block backend.Block) float64 { return p.priorities[block] }

// Readiness airs a block's image while its parents run, which hides the
// carousel's cycle, and starts the block as they finish. A parent without tasks
// would give no such head start, so it is not waited for.
func (p *planner) Readiness(block backend.Block) backend.Readiness {
	for _, parent := range block.Parents()[p.started[block]:] {
		if parent.State() == backend.Waiting && parent.Spec().HasTasks() {
			return backend.Held
		}
		p.started[block]++
	}
	return backend.Ready
}
