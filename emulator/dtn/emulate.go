package dtn

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oddci/oddci/backend/dag"
	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

// The random streams of a seed. They are apart so that every allocator meets
// the same movement and the same submissions.
const (
	areaStream = iota
	submissionStream
	replicaStream
	firstNodeStream
)

// Summary is the outcome of several runs of a scenario.
type Summary struct {
	// Speedup is the time of all a job's tasks over the time from its
	// submission to its completion.
	Speedup      Estimate
	Seconds      Estimate // from a job's submission to its completion
	TrafficBytes Estimate // sent by all nodes until the last job is complete
}

// Emulate runs a scenario with the seeds from firstSeed on, on all cores. The
// same arguments give the same summary.
func Emulate(ctx context.Context, s Scenario, firstSeed uint64, runs int) (Summary, error) {
	if err := within("runs", float64(runs), 1, maxRuns); err != nil {
		return Summary{}, err
	}
	setup, err := prepare(s)
	if err != nil {
		return Summary{}, err
	}
	speedups, times, traffic := make([]float64, runs), make([]float64, runs), make([]float64, runs)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range runs {
		group.Go(func() error {
			n, err := setup.run(ctx, firstSeed+uint64(i), nil)
			if err == nil {
				speedups[i], times[i], traffic[i] = n.speedups/float64(s.Jobs), n.seconds/float64(s.Jobs), math.Round(n.traffic)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Summary{}, err
	}
	return Summary{estimate(speedups), estimate(times), estimate(traffic)}, nil
}

// Record runs a scenario with one seed, as [Emulate] does, and returns its timeline.
func Record(ctx context.Context, s Scenario, seed uint64) (*Timeline, error) {
	setup, err := prepare(s)
	if err != nil {
		return nil, err
	}
	timeline := &Timeline{}
	n, err := setup.run(ctx, seed, timeline)
	if err != nil {
		return nil, err
	}
	timeline.End = n.now - timeline.origin
	for id := range s.nodes() {
		timeline.Nodes = append(timeline.Nodes, strconv.Itoa(id))
	}
	if s.Trace != nil {
		copy(timeline.Nodes, s.Trace.names)
	}
	return timeline, nil
}

// setup is what the runs of a scenario share.
type setup struct {
	*Scenario
	graph     *dag.Graph
	tracePlan *contactnet.ContactPlan
}

func prepare(s Scenario) (*setup, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	parents := make([][]int, len(s.Blocks))
	for i, block := range s.Blocks {
		parents[i] = block.After
	}
	graph, err := dag.New(parents)
	if err != nil {
		return nil, fmt.Errorf("%w the job: %w", ErrScenario, err)
	}
	prepared := &setup{Scenario: &s, graph: graph}
	if s.Trace != nil {
		prepared.tracePlan = contactnet.NewContactPlan(s.nodes(), s.Trace.contacts, s.Bandwidth)
	}
	return prepared, nil
}

type submission struct {
	node int
	at   time.Duration
}

func (s *setup) submissions(random *rand.Rand) []submission {
	all := []submission{{node: random.IntN(s.nodes())}}
	if s.Trace != nil {
		all[0] = s.Trace.firstSubmission(s.tracePlan, s.serialTime(), random)
	}
	meanGap := s.serialTime().Seconds() / (s.Load * float64(s.nodes()))
	for len(all) < s.Jobs {
		all = append(all, submission{random.IntN(s.nodes()), all[len(all)-1].at + seconds(meanGap*random.ExpFloat64())})
	}
	return all
}

func (s *setup) run(ctx context.Context, seed uint64, timeline *Timeline) (*network, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	jobs := s.submissions(rand.New(rand.NewPCG(seed, submissionStream)))
	plan := s.tracePlan
	if plan == nil {
		// By then one node could have done all the work alone.
		contacts, err := s.movingContacts(seed, jobs[len(jobs)-1].at+time.Duration(s.Jobs)*s.serialTime())
		if err != nil {
			return nil, err
		}
		plan = contactnet.NewContactPlan(s.Nodes, contacts, s.Bandwidth)
	}
	n := newNetwork(s.Scenario, plan, rand.New(rand.NewPCG(seed, replicaStream)))
	n.now, n.pending, n.timeline = jobs[0].at, len(jobs), timeline
	if timeline != nil {
		timeline.origin, timeline.Initiator = jobs[0].at, jobs[0].node
	}
	for _, job := range jobs {
		n.events.Push(job.at, func() { n.submit(n.nodes[job.node], s.graph) })
	}
	return n, n.run(ctx)
}
