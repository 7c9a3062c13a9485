// Package dtn emulates a network of intermittent contacts in virtual time, and
// runs the allocators and priorities of the Serendipity paper on it. Tasks
// take time and bytes; no program runs.
//
// It is not a stable API, and may change in any release.
package dtn

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/box"
)

// Allocator names a way to place tasks.
type Allocator string

// The allocators.
const (
	WaterFilling Allocator = "waterfilling"
	PCoD         Allocator = "pcod"
	UpCoD        Allocator = "upcod"
	Encounter    Allocator = "encounter"
)

// Allocators lists them, from the one that knows most to the one that knows least.
func Allocators() []Allocator { return []Allocator{WaterFilling, PCoD, UpCoD, Encounter} }

// Block is a block of the emulated job.
type Block struct {
	Tasks int
	After []int // its parents, as indexes
}

// Scenario is a network and the work that is submitted in it.
type Scenario struct {
	Allocator Allocator
	Bandwidth float64 // bit/s of each node's radio

	// Nodes move in a square, unless there is a Trace.
	Mobility Mobility
	Nodes    int
	Side     float64 // m
	Speed    float64 // m/s
	Radius   float64 // m
	Trace    *Trace

	Blocks          []Block
	EqualPriorities bool
	TaskTime        time.Duration
	TaskBytes       int64
	ResultBytes     int64

	// Jobs copies of the job arrive at random nodes, as a Poisson process that
	// asks for the share Load of all processors.
	Jobs int
	Load float64
}

// BaseCase returns the paper's base case, read with a radio range of 100 m.
func BaseCase() Scenario {
	return Scenario{
		Allocator: WaterFilling, Bandwidth: 2e6,
		Mobility: RandomWaypoint, Nodes: 20, Side: 1000, Speed: 5, Radius: 100,
		Blocks: []Block{{Tasks: 100}}, TaskTime: 15 * time.Second, TaskBytes: 250_000, ResultBytes: 1000,
		Jobs: 1, Load: 0.5,
	}
}

const (
	maxNodes = 500
	maxTasks = 20_000 // of all jobs together
	maxRuns  = 10_000
)

// ErrScenario matches the errors for a scenario that cannot be emulated.
var ErrScenario = errors.New("cannot emulate")

func (s *Scenario) check() error {
	if !slices.Contains(Allocators(), s.Allocator) {
		return fmt.Errorf("%w the allocator %q: choose from %v", ErrScenario, s.Allocator, Allocators())
	}
	if !slices.Contains(Mobilities(), s.Mobility) {
		return fmt.Errorf("%w the mobility model %q: choose from %v", ErrScenario, s.Mobility, Mobilities())
	}
	tasks := 0.0
	for _, block := range s.Blocks {
		if block.Tasks < 0 {
			return within("tasks", float64(block.Tasks), 0, maxTasks)
		}
		tasks += float64(block.Tasks)
	}
	return errors.Join(
		within("nodes", float64(s.nodes()), 1, maxNodes),
		within("bit/s of bandwidth", s.Bandwidth, 1, 1e12),
		within("m of side", s.Side, 10, 1e6),
		within("m/s of speed", s.Speed, 0, 1000),
		within("m of radius", s.Radius, 0, 1e7),
		within("jobs", float64(s.Jobs), 1, 1000),
		within("of load", s.Load, 0.01, 1),
		within("tasks in all", tasks*float64(max(s.Jobs, 1)), 1, maxTasks),
		within("s of task time", s.TaskTime.Seconds(), 0.001, 3600),
		within("bytes a task", float64(s.TaskBytes), 1, box.MaxPayload),
		within("bytes a result", float64(s.ResultBytes), 1, box.MaxPayload),
	)
}

func within(what string, value, low, high float64) error {
	if value >= low && value <= high {
		return nil
	}
	return fmt.Errorf("%w %s %s: give from %s to %s", ErrScenario, humanize.Commaf(value), what, humanize.Commaf(low), humanize.Commaf(high))
}

func (s *Scenario) nodes() int {
	if s.Trace != nil {
		return len(s.Trace.names)
	}
	return s.Nodes
}

// serialTime is how long one job takes on one node, the baseline of a speedup.
func (s *Scenario) serialTime() time.Duration {
	var total time.Duration
	for _, block := range s.Blocks {
		total += time.Duration(block.Tasks) * s.TaskTime
	}
	return total
}
