package sched

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/deadline"
)

const (
	maxCores   = 256 // whatever a box claims
	minBackoff = tickEvery
	maxBackoff = 30 * time.Second
)

var errReleased = errors.New("its instance was released, or its lifetime ended: resume the job on another instance, or give it a size")

// instance is what the scheduler knows of an instance of the pool.
type instance struct {
	s          *Scheduler
	reconciler *reconciler
	nodes      map[box.ID]*node
	groups     []*group // the oldest job's first
	turn       int      // the group that assigns a task next
	dirty      bool     // it is in Scheduler.dirtyInstances
	stalled    bool     // it is in flow.stalled

	info      box.InstanceInfo
	hasInfo   bool
	poolError error // of the last call, which is repeated
}

// node is a box in an instance.
type node struct {
	instance   *instance // nil for the station
	id         box.ID
	attributes *box.Attributes
	cores      int
	members    []*member // one for each group that it suits
	leases     []*lease
	uploads    int // results that it is sending in pieces
	committing int // its results that are on their way to the journal

	backingOff  bool // it has declined a lease or fallen silent, and gets none for now
	lastBackoff time.Duration
	timer       deadline.Entry[*node]
}

// markDirty has the instance's tasks assigned at the next Advance.
func (in *instance) markDirty() {
	if !in.dirty {
		in.dirty = true
		in.s.dirtyInstances = append(in.s.dirtyInstances, in)
	}
}

// failJobs fails the jobs that need the instance, which they cannot have.
func (in *instance) failJobs(err error) {
	for _, g := range slices.Clone(in.groups) {
		if errors.Is(err, box.ErrNoInstance) && !g.owned() {
			g.job.abort(errReleased)
		} else {
			g.job.abort(fmt.Errorf("instance %s: %w", g.instanceID, err))
		}
	}
}

func (in *instance) updateNode(change box.MemberChange) {
	n := in.nodes[change.Box]
	if change.Attributes == nil {
		if n != nil {
			in.removeNode(n)
		}
		return
	}
	if n == nil {
		n = &node{instance: in, id: change.Box}
		n.timer.Value = n
		in.nodes[n.id] = n
	}
	n.setAttributes(change.Attributes)
}

func (in *instance) removeNode(n *node) {
	delete(in.nodes, n.id)
	in.s.backoffs.Clear(&n.timer)
	for len(n.members) > 0 {
		n.members[0].leave()
	}
}

func (n *node) setAttributes(attributes *box.Attributes) {
	n.attributes = attributes
	n.cores = int(min(max(attributes.Numbers[box.Cores], 1), maxCores))
	for _, g := range n.instance.groups {
		m := n.memberOf(g)
		switch {
		case m == nil:
			g.admit(n)
		case g.require.MetBy(attributes) && !g.refuses(n, m.lender):
			g.job.emit(backend.Event{Kind: backend.MemberChanged, Member: m})
			m.refresh()
		default:
			m.leave()
		}
	}
}

func (n *node) memberOf(g *group) *member {
	for _, m := range n.members {
		if m.group == g {
			return m
		}
	}
	return nil
}

func (n *node) refresh() {
	for _, m := range n.members {
		m.refresh()
	}
}

// backOff gives a box no lease for at least so long. The time doubles until it returns a result.
func (s *Scheduler) backOff(n *node, atLeast time.Duration) {
	if !n.backingOff {
		n.backingOff = true
		n.lastBackoff = min(max(2*n.lastBackoff, minBackoff, atLeast), maxBackoff)
		s.backoffs.Set(&n.timer, s.now.Add(n.lastBackoff))
	}
}
