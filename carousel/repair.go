package carousel

import (
	"slices"

	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/tsmux"
)

// repairs holds the parity groups of the chosen carousel.
type repairs struct {
	byID     map[uint64]*repair
	byModule map[subject]*repair
	touched  map[*repair]bool // since the last review
}

func newRepairs() repairs {
	return repairs{map[uint64]*repair{}, map[subject]*repair{}, map[*repair]bool{}}
}

func (rs repairs) touch(module subject) {
	if g := rs.byModule[module]; g != nil {
		rs.touched[g] = true
	}
}

// repair is a parity group. It is active while one of its members is needed,
// and then keeps the blocks of them all.
type repair struct {
	parity.Group
	pid     tsmux.PID
	starts  []int       // of each member among the data blocks, then their end
	members []*assembly // while active
	shards  *assembly   // while active
	// arrived is at least the number of blocks and shards held of each stripe.
	arrived []int
	useless bool // every member is spent
}

func (g *repair) subjectOf(member parity.Member) subject {
	return subject{download: g.Download, module: member.Module}
}

// mountedAs returns the module that a member is, if the tree has it in that version.
func (r *Receiver) mountedAs(g *repair, member parity.Member) *mounted {
	m := r.modules[g.subjectOf(member)]
	if m == nil || m.version != member.Version || m.size != member.Size || m.blockSize != g.BlockSize || m.pid != r.home.pid {
		return nil
	}
	return m
}

func (r *Receiver) takeGroup(pid tsmux.PID, section tsmux.Section) {
	if r.home == nil || r.home.root == nil || !r.programs.together(r.home.pid, pid) {
		return
	}
	group, ok := parity.ParseGroup(section)
	if !ok || group.Download != r.home.root.Carousel || r.repairs.byID[group.ID] != nil {
		return
	}
	g := &repair{Group: group, pid: pid, starts: []int{0}}
	for i, member := range g.Members {
		g.starts = append(g.starts, g.starts[i]+g.Blocks(member))
		if old := r.repairs.byModule[g.subjectOf(member)]; old != nil && old != g {
			r.retire(old)
		}
		r.repairs.byModule[g.subjectOf(member)] = g
	}
	r.repairs.byID[g.ID] = g
	r.reviewRepair(g)
}

func (r *Receiver) retire(g *repair) {
	r.deactivate(g)
	r.store.emptyIf(subject{group: g.ID}, func(variant) bool { return true })
	delete(r.repairs.byID, g.ID)
	delete(r.repairs.touched, g)
	for _, member := range g.Members {
		delete(r.repairs.byModule, g.subjectOf(member))
	}
}

func (r *Receiver) takeShard(pid tsmux.PID, section tsmux.Section) {
	shard, ok := parity.ParseShard(section)
	if !ok || shard.Group == 0 || r.isForeign(pid) {
		return
	}
	g := r.repairs.byID[shard.Group]
	if g != nil && (g.useless || int64(shard.Number) >= int64(g.Stripes*g.Depth)) {
		return
	}
	a := r.store.open(subject{group: shard.Group}, variant{pid: pid})
	if r.store.add(a, shard.Number, shard.Data) && g != nil && a == g.shards {
		r.arrive(g, int(shard.Number)%g.Stripes)
	}
}

func (r *Receiver) repairAfterBlock(a *assembly, number uint32) {
	g := r.repairs.byModule[a.subject]
	if i := slices.Index(g.members, a); i >= 0 && g.starts[i]+int(number) < g.starts[i+1] {
		r.arrive(g, (g.starts[i]+int(number))%g.Stripes)
	}
}

func (r *Receiver) reviewRepairs() {
	for g := range r.repairs.touched {
		r.reviewRepair(g)
	}
	clear(r.repairs.touched)
}

func (r *Receiver) reviewRepair(g *repair) {
	needed, spent := false, true
	for _, member := range g.Members {
		m := r.mountedAs(g, member)
		needed, spent = needed || m != nil && m.needed, spent && m != nil && m.spent
	}
	g.useless = spent && !needed
	switch active := g.shards != nil; {
	case needed && !active:
		r.activate(g)
	case !needed && active:
		r.deactivate(g)
	}
	if g.useless {
		r.store.emptyIf(subject{group: g.ID}, func(variant) bool { return true })
	}
}

func (r *Receiver) activate(g *repair) {
	g.shards = r.store.open(subject{group: g.ID}, variant{pid: g.pid})
	r.store.pin(g.shards, pinRepair)
	for _, member := range g.Members {
		a := r.store.open(g.subjectOf(member), variant{r.home.pid, member.Version})
		r.store.pin(a, pinRepair)
		g.members = append(g.members, a)
	}
	g.arrived = make([]int, g.Stripes)
	for stripe := range g.Stripes {
		r.mend(g, stripe)
	}
}

func (r *Receiver) deactivate(g *repair) {
	if g.shards == nil {
		return
	}
	for _, a := range append(g.members, g.shards) {
		r.store.unpin(a, pinRepair)
		if m := r.modules[a.subject]; m != nil {
			r.finished[m] = true
		}
	}
	g.members, g.shards, g.arrived = nil, nil, nil
}

func (r *Receiver) arrive(g *repair, stripe int) {
	if g.arrived[stripe]++; g.arrived[stripe] >= g.width(stripe) {
		r.mend(g, stripe)
	}
}

func (r *Receiver) discardShards(m *mounted) {
	if g := r.repairs.byModule[m.subject]; g != nil {
		if a := r.store.find(subject{group: g.ID}, variant{pid: g.pid}); a != nil {
			r.store.empty(a)
		}
	}
}

// shardsHeld counts the parity that protects the module alone.
func (r *Receiver) shardsHeld(m *mounted) int {
	if g := r.repairs.byModule[m.subject]; g != nil && g.shards != nil && len(g.Members) == 1 {
		return len(g.shards.blocks)
	}
	return 0
}
