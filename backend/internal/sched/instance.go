package sched

import (
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/deadline"
)

const (
	maxCores     = 256 // whatever a box claims
	shortestRest = tickEvery
	longestRest  = 30 * time.Second
)

// instance is the scheduler's picture of an instance of the pool.
type instance struct {
	s       *Scheduler
	peers   map[box.ID]*peer
	crews   []*crew // the oldest job's first
	turn    int     // the crew that deals next
	changed bool    // it is in Scheduler.changedInstances
	stalled bool    // it is in Scheduler.stalled
	supply  backend.InstanceInfo
	known   bool   // supply has been told
	trouble string // the pool's last error
}

// peer is a box in an instance. It is a member of each crew there that it suits.
type peer struct {
	instance   *instance // nil for the station
	id         box.ID
	attributes *box.Attributes
	cores      int
	members    []*member
	leases     []*lease
	uploads    int // results that it is sending in pieces
	closing    int // results on their way to the journal

	resting  bool // it has declined or fallen silent, and gets no lease for now
	lastRest time.Duration
	timer    deadline.Entry[*peer]
}

// touch has the instance's tasks dealt at the next Advance.
func (in *instance) touch() {
	if !in.changed {
		in.changed, in.s.changedInstances = true, append(in.s.changedInstances, in)
	}
}

// Members takes changes to an instance's busy boxes.
func (s *Scheduler) Members(id uuid.UUID, changes []backend.MemberChange) {
	in := s.instances[id]
	if in == nil {
		return
	}
	for _, change := range changes {
		p := in.peers[change.Box]
		switch {
		case change.Attributes != nil && p == nil:
			p = &peer{instance: in, id: change.Box}
			p.timer.Value, in.peers[p.id] = p, p
			p.describe(change.Attributes)
		case change.Attributes != nil:
			p.describe(change.Attributes)
		case p != nil:
			in.remove(p)
		}
	}
}

// ForgetMembers empties an instance whose changes are about to be told afresh.
func (s *Scheduler) ForgetMembers(id uuid.UUID) {
	if in := s.instances[id]; in != nil {
		for _, p := range in.peers {
			in.remove(p)
		}
	}
}

// Supply takes the pool's word on an instance, or its error, which may pass.
func (s *Scheduler) Supply(id uuid.UUID, info backend.InstanceInfo, err error) {
	switch in := s.instances[id]; {
	case in == nil:
	case err != nil:
		in.trouble = err.Error()
	default:
		in.supply, in.known, in.trouble = info, true, ""
	}
}

// InstanceFailed fails the jobs that need an instance which they cannot have.
func (s *Scheduler) InstanceFailed(id uuid.UUID, err error) {
	if in := s.instances[id]; in != nil {
		for _, c := range slices.Clone(in.crews) {
			c.job.abort(fmt.Errorf("instance %s: %w", id, err))
		}
	}
}

func (in *instance) remove(p *peer) {
	delete(in.peers, p.id)
	in.s.rests.Clear(&p.timer)
	for len(p.members) > 0 {
		p.members[0].leave()
	}
}

func (p *peer) describe(attributes *box.Attributes) {
	p.attributes, p.cores = attributes, int(min(max(attributes.Numbers[box.Cores], 1), maxCores))
	for _, c := range p.instance.crews {
		switch m := p.memberOf(c); {
		case m == nil:
			c.admit(p)
		case c.require.MetBy(attributes):
			c.job.emit(backend.Event{Kind: backend.MemberChanged, Member: m})
			m.refresh()
		default:
			m.leave()
		}
	}
}

func (p *peer) memberOf(c *crew) *member {
	for _, m := range p.members {
		if m.crew == c {
			return m
		}
	}
	return nil
}

func (p *peer) refresh() {
	for _, m := range p.members {
		m.refresh()
	}
}

// rest keeps leases from a box for at least so long, and longer each time.
func (s *Scheduler) rest(p *peer, atLeast time.Duration) {
	if !p.resting {
		p.resting, p.lastRest = true, min(max(2*p.lastRest, shortestRest, atLeast), longestRest)
		s.rests.Set(&p.timer, s.now.Add(p.lastRest))
	}
}
