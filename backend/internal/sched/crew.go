package sched

import (
	"bytes"
	"container/list"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
)

// retryPatience is how long a failed task waits for boxes that are still waking.
const retryPatience = 5 * time.Second

// crew is a job's boxes for one image and one set of requirements.
type crew struct {
	job     *job
	key     string
	image   box.Image
	require box.Requirements

	blocks     []backend.Block
	unfinished int      // blocks that are under way or may still start
	active     []*block // under way, by priority
	dealing    []*block // those that may have a task to deal, by priority

	id        uuid.UUID
	instance  *instance // nil before it is opened and after it is released
	aired     bool      // a block has asked for its image
	inherited bool      // its instance was open before a restart, at an unknown size
	wanted    int
	size      int           // as last asked of the pool
	lastBusy  time.Time     // when it last had a block under way
	woken     time.Time     // when it first wanted a box
	wakeup    time.Duration // from then until it had one

	recalled   []*task // kept for the boxes that had them before a restart
	recalledBy map[box.ID][]*task
	recallEnds time.Time

	allocator backend.Allocator
	members   list.List
	census    [idle + 1]int   // members by capacity
	tooFull   map[box.ID]bool // left for lack of room for the image, since it last had a member
	dismissed int             // suspects that were evicted
	suspects  int
}

func (c *crew) owned() bool { return c.job.record.Spec.Instance == uuid.Nil }

// name gives the crew's instance its id. The start follows from the job and the
// crew, so that a later scheduler knows it; the end is never used again.
func (c *crew) name() {
	if c.id = c.job.record.Spec.Instance; !c.owned() {
		return
	}
	const stable = 11
	s := c.job.s
	c.id = uuid.NewSHA1(c.job.record.ID, []byte(c.key))
	if i := slices.IndexFunc(s.Opened, func(id uuid.UUID) bool { return bytes.Equal(id[:stable], c.id[:stable]) }); i >= 0 {
		c.id, c.inherited = s.Opened[i], true
		s.Opened = slices.Delete(s.Opened, i, i+1)
	} else {
		copy(c.id[stable:], binary.BigEndian.AppendUint64(nil, s.names.Uint64()))
	}
}

// gather enters the crew's instance, and admits the boxes that are known there.
func (c *crew) gather() {
	s := c.job.s
	in := s.instances[c.id]
	if in == nil {
		in = &instance{s: s, peers: map[box.ID]*peer{}}
		if s.instances[c.id] = in; !c.owned() {
			s.Host.Attach(c.id)
		}
	}
	c.instance, in.crews = in, append(in.crews, c)
	slices.SortStableFunc(in.crews, func(a, b *crew) int { return a.job.record.Submitted.Compare(b.job.record.Submitted) })
	for _, p := range slices.SortedFunc(maps.Values(in.peers), func(a, b *peer) int { return bytes.Compare(a.id[:], b.id[:]) }) {
		c.admit(p)
	}
}

func (c *crew) admit(p *peer) {
	standing := c.job.standings[p.id]
	if standing.Ignored {
		c.evict(p.id)
	} else if c.require.MetBy(p.attributes) {
		m := &member{job: c.job, crew: c, peer: p, present: true, maxLeases: standing.MaxLeases}
		m.inCrew, p.members = c.members.PushBack(m), append(p.members, m)
		c.census[full]++
		c.tooFull = nil
		if c.wakeup == 0 && !c.woken.IsZero() {
			c.wakeup = c.job.s.now.Sub(c.woken)
		}
		c.job.emit(backend.Event{Kind: backend.MemberJoined, Member: m})
		m.refresh()
		c.handBack(m)
	}
}

// member returns the box's membership, or nil.
func (c *crew) member(id box.ID) *member {
	if c.instance == nil || c.instance.peers[id] == nil {
		return nil
	}
	return c.instance.peers[id].memberOf(c)
}

func (c *crew) evict(id box.ID) {
	if c.owned() {
		c.job.s.Host.Evict(c.id, id)
	}
}

// rerate gives a box's new standing its effect.
func (c *crew) rerate(id box.ID) {
	switch m, standing := c.member(id), c.job.standings[id]; {
	case m == nil:
	case standing.Ignored:
		m.leave()
		c.evict(id)
	default:
		m.maxLeases = standing.MaxLeases
		m.refresh()
	}
}

// disband leaves the instance, and releases it if no other crew is there.
func (c *crew) disband() {
	s, in := c.job.s, c.instance
	if in == nil && c.inherited {
		s.Host.Release(c.id)
	}
	c.aired, c.inherited, c.wanted, c.size, c.dealing = false, false, 0, 0, nil
	if in == nil {
		return
	}
	for c.members.Len() > 0 {
		c.members.Front().Value.(*member).leave()
	}
	c.instance = nil
	if in.crews = slices.DeleteFunc(in.crews, func(other *crew) bool { return other == c }); len(in.crews) == 0 {
		delete(s.instances, c.id)
		s.Host.Release(c.id)
	}
}

// expected returns the members that the crew has, or will have if all goes well.
func (c *crew) expected() int {
	if c.instance.known {
		return max(c.members.Len(), min(c.size, c.instance.supply.Suitable))
	}
	return max(c.members.Len(), c.size)
}

// exhaustedBy reports whether the task has been on every box that can be had.
func (c *crew) exhaustedBy(t *task) bool {
	tried := len(t.attempts) + len(t.leases)
	waited := c.job.s.now.Sub(t.attempts[len(t.attempts)-1].Returned) >= retryPatience
	return tried >= c.expected() || waited && tried >= c.members.Len()
}
