package dtn

import (
	"cmp"
	"slices"
	"time"

	"github.com/oddci/oddci/backend/dag"
	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

// job is one submitted copy of the scenario's job, as its initiator sees it.
type job struct {
	initiator  *node
	submitted  time.Duration
	work       contactnet.Work
	priorities []float64
	frontier   *dag.Frontier
	running    []*block
	router     *contactnet.Router // with the radio time that WaterFilling reserves for this job
}

type block struct {
	job     *job
	index   int
	started time.Duration
	missing []*task // those without a result at the initiator
}

func (b *block) priority() float64 { return b.job.priorities[b.index] }

type task struct {
	block *block
	index int // in block.missing
	done  bool
}

func (n *network) submit(initiator *node, graph *dag.Graph) {
	s := n.scenario
	j := &job{
		initiator: initiator, submitted: n.now, priorities: graph.Priorities(), router: contactnet.NewRouter(n.plan),
		work: contactnet.Work{Initiator: initiator.id, Input: s.TaskBytes, Result: s.ResultBytes, Time: s.TaskTime},
	}
	if s.EqualPriorities {
		clear(j.priorities)
	}
	initiator.jobs = append(initiator.jobs, j)
	var ready []int
	j.frontier, ready = graph.Start()
	n.advance(j, ready)
}

// advance starts the blocks that have become ready, or completes the job.
func (n *network) advance(j *job, ready []int) {
	for next := 0; next < len(ready); next++ {
		if n.scenario.Blocks[ready[next]].Tasks == 0 {
			ready = append(ready, j.frontier.Finish(ready[next])...)
		}
	}
	slices.SortStableFunc(ready, func(a, b int) int { return cmp.Compare(j.priorities[b], j.priorities[a]) })
	for _, index := range ready {
		if tasks := n.scenario.Blocks[index].Tasks; tasks > 0 {
			n.start(&block{job: j, index: index, started: n.now}, tasks)
		}
	}
	if len(j.running) == 0 {
		elapsed := (n.now - j.submitted).Seconds()
		n.speedups += n.scenario.serialTime().Seconds() / elapsed
		n.seconds += elapsed
		n.pending--
	}
	n.work(j.initiator)
	for _, l := range j.initiator.links {
		l.meetAgain = true
	}
	n.transmit(j.initiator)
}

func (n *network) start(b *block, tasks int) {
	j := b.job
	j.running = append(j.running, b)
	for index := range tasks {
		b.missing = append(b.missing, &task{block: b, index: index})
	}
	unplaced := b.missing
	if n.waterFilling != nil {
		for place := range n.waterFilling.Place(j.router, n.now, j.work) {
			p := &parcel{task: unplaced[0], destination: place.Node, hops: place.Out}
			p.booking = booking{place.Start, place.Home}
			if place.Node == j.initiator.id {
				j.initiator.enqueue(p, p.booking)
			} else {
				n.stow(j.initiator, p)
			}
			unplaced = unplaced[1:]
			if len(unplaced) == 0 || n.stopped() {
				break
			}
		}
	}
	for _, t := range unplaced {
		j.initiator.enqueue(&parcel{task: t}, booking{due: n.now})
	}
}

// collect takes a result in at its initiator. Only a task's first one counts.
func (n *network) collect(result *parcel) {
	t := result.task
	if t.done {
		return
	}
	t.done = true
	n.timeline.add(result.worker, Collection, result.finished, n.now)
	b, j := t.block, t.block.job
	last := b.missing[len(b.missing)-1]
	last.index, b.missing[t.index] = t.index, last
	b.missing = b.missing[:len(b.missing)-1]
	if len(b.missing) == 0 {
		j.running = slices.DeleteFunc(j.running, func(other *block) bool { return other == b })
		n.advance(j, j.frontier.Finish(b.index))
	}
}

// replica returns a copy of a random missing task, from the most urgent block of
// the node's oldest job. It is the paper's first replication strategy.
func (n *network) replica(initiator *node) *parcel {
	for _, j := range initiator.jobs {
		if len(j.running) > 0 {
			b := slices.MaxFunc(j.running, func(a, b *block) int { return cmp.Compare(a.priority(), b.priority()) })
			return &parcel{task: b.missing[n.random.IntN(len(b.missing))]}
		}
	}
	return nil
}
