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

// retryWait is how long a failed task waits for boxes that are still waking.
const retryWait = 5 * time.Second

// group is a job's boxes for one image and one set of requirements.
type group struct {
	job     *job
	key     string
	image   box.Image
	require box.Requirements
	quorum  bool // its native tasks have one, so strangers may run them

	blocks     []backend.Block
	unfinished int      // blocks that are under way or may still start
	active     []*block // under way, by priority
	assignable []*block // those that may have a task to assign, by priority
	locating   int      // those that wait for [ops.Locate]

	instanceID uuid.UUID
	instance   *instance // nil before it is opened and after it is released
	needsImage bool      // a block has asked for its image to go on air
	inherited  bool      // its instance was open before a restart, at an unknown size
	wanted     int       // boxes that its tasks could use, within the job's size
	size       int       // as last asked of the pool
	lastActive time.Time // when it last had a block under way

	firstWanted time.Time     // when it first asked for a box
	wakeupTime  time.Duration // from then until it had one

	reserved      []*task // for the boxes that had them before a restart
	reservedFor   map[box.ID][]*task
	reservedUntil time.Time

	allocator  backend.Allocator
	members    list.List
	byCapacity [idle + 1]int          // the number of members
	noRoom     map[box.ID]bool        // left for lack of room for the image, since it last had a member
	lenders    map[backend.Lender]int // the number of members
	archs      map[string]int         // likewise
	passedOver bool                   // a stranger's box, which would have run native tasks unchecked, since it last had a member
	suspects   int
	evicted    int // suspects that proved faulty, and boxes that made way for another lender's
}

// owned reports whether the job has an instance of its own, and not the user's.
func (g *group) owned() bool { return g.job.record.Spec.Instance == uuid.Nil }

// chooseInstanceID derives the id's first bytes from the job and the group, so that a later
// scheduler recognises the instance. The other bytes are random, so that no id is used twice.
func (g *group) chooseInstanceID() {
	if !g.owned() {
		g.instanceID = g.job.record.Spec.Instance
		return
	}
	const derivedBytes = 11
	s, id := g.job.s, uuid.NewSHA1(g.job.record.ID, []byte(g.key))
	for _, orphan := range s.orphans {
		if bytes.Equal(orphan[:derivedBytes], id[:derivedBytes]) {
			g.instanceID, g.inherited = orphan, true
			s.orphans = remove(s.orphans, orphan)
			return
		}
	}
	copy(id[derivedBytes:], binary.BigEndian.AppendUint64(nil, s.idRandom.Uint64()))
	g.instanceID = id
}

// joinInstance adds the group to its instance, and admits the boxes that are there.
func (g *group) joinInstance() {
	s := g.job.s
	in := s.instances[g.instanceID]
	if in == nil {
		in = &instance{s: s, nodes: map[box.ID]*node{}, reconciler: s.newReconciler(g.instanceID, g.owned(), g.inherited)}
		in.reconciler.instance = in
		s.instances[g.instanceID] = in
	}
	g.instance = in
	in.groups = append(in.groups, g)
	slices.SortStableFunc(in.groups, func(a, b *group) int { return bySubmission(a.job, b.job) })
	for _, n := range slices.SortedFunc(maps.Values(in.nodes), func(a, b *node) int { return bytes.Compare(a.id[:], b.id[:]) }) {
		g.admit(n)
	}
}

// leaveInstance takes the group out of its instance, and releases that if no other group is there.
func (g *group) leaveInstance() {
	s, in := g.job.s, g.instance
	if in == nil && g.inherited {
		s.releaseInherited(g.instanceID)
	}
	g.needsImage, g.inherited, g.wanted, g.size, g.assignable = false, false, 0, 0, nil
	if in == nil {
		return
	}
	for g.members.Len() > 0 {
		g.members.Front().Value.(*member).leave()
	}
	g.instance = nil
	in.groups = remove(in.groups, g)
	if len(in.groups) == 0 {
		delete(s.instances, g.instanceID)
		in.reconciler.release()
	}
}

// admit makes the box a member, if it meets the requirements and the job does not ignore it.
func (g *group) admit(n *node) {
	standing := g.job.standings[n.id]
	if standing.Ignored {
		g.evict(n.id)
		return
	}
	if !g.require.MetBy(n.attributes) {
		return
	}
	lender := g.job.s.lenderOf(n.id)
	if g.refuses(n, lender) {
		g.passedOver = true
		g.evict(n.id)
		return
	}
	m := &member{job: g.job, group: g, node: n, lender: lender, arch: n.attributes.Arch, present: true, maxLeases: standing.MaxLeases}
	g.countLender(lender, 1)
	g.archs[m.arch]++
	m.inGroup = g.members.PushBack(m)
	n.members = append(n.members, m)
	g.byCapacity[full]++
	g.noRoom, g.passedOver = nil, false
	if g.wakeupTime == 0 && !g.firstWanted.IsZero() {
		g.wakeupTime = g.job.s.now.Sub(g.firstWanted)
	}
	g.job.emit(backend.Event{Kind: backend.MemberJoined, Member: m})
	m.refresh()
	g.leaseReserved(m)
}

// member returns the box's membership, or nil.
func (g *group) member(id box.ID) *member {
	if g.instance == nil || g.instance.nodes[id] == nil {
		return nil
	}
	return g.instance.nodes[id].memberOf(g)
}

func (g *group) evict(id box.ID) {
	if g.owned() {
		g.instance.reconciler.evict(id)
	}
}

func (g *group) applyStanding(id box.ID) {
	m, standing := g.member(id), g.job.standings[id]
	switch {
	case m == nil:
	case standing.Ignored:
		m.leave()
		g.evict(id)
	default:
		m.maxLeases = standing.MaxLeases
		m.refresh()
	}
}

// expectedMembers returns how many members the group has, or will have if all goes well.
func (g *group) expectedMembers() int {
	if g.instance.hasInfo {
		return max(g.members.Len(), min(g.size, g.instance.info.Suitable))
	}
	return max(g.members.Len(), g.size)
}

// allHaveTried reports whether the task has been on every box that the group can get.
func (g *group) allHaveTried(t *task) bool {
	tried := len(t.attempts) + len(t.leases) + t.barredMembers()
	waited := g.job.s.now.Sub(t.lastAttempt().Returned) >= retryWait
	return tried >= g.expectedMembers() || waited && tried >= g.members.Len()
}
