package carousel

import (
	"slices"

	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/tsmux"
)

// repairs holds the parity groups of the chosen carousel.
type repairs struct {
	byID     map[uint64]*repair
	byModule map[blockKey]*repair
	changed  map[*repair]bool // whose modules have changed since the last updateRepairs
}

func newRepairs() repairs {
	return repairs{map[uint64]*repair{}, map[blockKey]*repair{}, map[*repair]bool{}}
}

func (rs repairs) markChanged(module blockKey) {
	if g := rs.byModule[module]; g != nil {
		rs.changed[g] = true
	}
}

// repair is the reception state of a parity group. It is active while one of its
// modules is needed, and then pins the blocks of all of them.
type repair struct {
	parity.Group
	pid     tsmux.PID
	starts  []int       // of each member among the data blocks, then their end
	members []*assembly // while active
	shards  *assembly   // while active
	// arrived is an upper bound on the blocks and shards held of each stripe.
	arrived []int
	done    bool // every module is exhausted
}

func (g *repair) keyOf(member parity.Member) blockKey {
	return blockKey{download: g.Download, module: member.Module}
}

// moduleOfMember returns the module that a member is, if the tree has it in that version.
func (r *Receiver) moduleOfMember(g *repair, member parity.Member) *moduleState {
	m := r.modules[g.keyOf(member)]
	if m == nil || m.version != member.Version || m.size != member.Size || m.blockSize != g.BlockSize || m.pid != r.selected.pid {
		return nil
	}
	return m
}

func (r *Receiver) handleGroup(pid tsmux.PID, section tsmux.Section) {
	if r.selected == nil || r.selected.root == nil || !r.programs.sameService(r.selected.pid, pid) {
		return
	}
	group, ok := parity.ParseGroup(section)
	if !ok || group.Download != r.selected.root.Carousel || r.repairs.byID[group.ID] != nil {
		return
	}
	g := &repair{Group: group, pid: pid, starts: []int{0}}
	for i, member := range g.Members {
		g.starts = append(g.starts, g.starts[i]+g.Blocks(member))
		if old := r.repairs.byModule[g.keyOf(member)]; old != nil && old != g {
			r.removeGroup(old)
		}
		r.repairs.byModule[g.keyOf(member)] = g
	}
	r.repairs.byID[g.ID] = g
	r.updateRepair(g)
}

// removeGroup forgets a group that a newer one has replaced.
func (r *Receiver) removeGroup(g *repair) {
	r.deactivate(g)
	r.store.discardSpare(blockKey{group: g.ID}, func(variant) bool { return true })
	delete(r.repairs.byID, g.ID)
	delete(r.repairs.changed, g)
	for _, member := range g.Members {
		delete(r.repairs.byModule, g.keyOf(member))
	}
}

func (r *Receiver) handleShard(pid tsmux.PID, section tsmux.Section) {
	shard, ok := parity.ParseShard(section)
	if !ok || shard.Group == 0 || r.isOtherService(pid) {
		return
	}
	g := r.repairs.byID[shard.Group]
	if g != nil && (g.done || int64(shard.Number) >= int64(g.Stripes*g.Depth)) {
		return
	}
	a := r.store.open(blockKey{group: shard.Group}, variant{pid: pid})
	added := r.store.add(a, shard.Number, shard.Data)
	if added && g != nil && a == g.shards {
		r.countArrival(g, int(shard.Number)%g.Stripes)
	}
}

func (r *Receiver) repairAfterBlock(a *assembly, number uint32) {
	g := r.repairs.byModule[a.blockKey]
	if i := slices.Index(g.members, a); i >= 0 && g.starts[i]+int(number) < g.starts[i+1] {
		r.countArrival(g, (g.starts[i]+int(number))%g.Stripes)
	}
}

// updateRepairs activates or deactivates groups as their modules are needed.
func (r *Receiver) updateRepairs() {
	for g := range r.repairs.changed {
		r.updateRepair(g)
	}
	clear(r.repairs.changed)
}

func (r *Receiver) updateRepair(g *repair) {
	needed, exhausted := false, true
	for _, member := range g.Members {
		m := r.moduleOfMember(g, member)
		needed, exhausted = needed || m != nil && m.needed, exhausted && m != nil && m.exhausted
	}
	g.done = exhausted && !needed
	switch active := g.shards != nil; {
	case needed && !active:
		r.activate(g)
	case !needed && active:
		r.deactivate(g)
	}
	if g.done {
		r.store.discardSpare(blockKey{group: g.ID}, func(variant) bool { return true })
	}
}

func (r *Receiver) activate(g *repair) {
	g.shards = r.store.open(blockKey{group: g.ID}, variant{pid: g.pid})
	r.store.pin(g.shards, pinRepair)
	for _, member := range g.Members {
		a := r.store.open(g.keyOf(member), variant{r.selected.pid, member.Version})
		r.store.pin(a, pinRepair)
		g.members = append(g.members, a)
	}
	g.arrived = make([]int, g.Stripes)
	for stripe := range g.Stripes {
		r.repairStripe(g, stripe)
	}
}

func (r *Receiver) deactivate(g *repair) {
	if g.shards == nil {
		return
	}
	for _, a := range append(g.members, g.shards) {
		r.store.unpin(a, pinRepair)
		if m := r.modules[a.blockKey]; m != nil {
			r.finished[m] = true
		}
	}
	g.members, g.shards, g.arrived = nil, nil, nil
}

// countArrival counts a block or shard, and tries a repair once the stripe may have enough.
func (r *Receiver) countArrival(g *repair, stripe int) {
	g.arrived[stripe]++
	if g.arrived[stripe] >= g.width(stripe) {
		r.repairStripe(g, stripe)
	}
}

func (r *Receiver) discardShards(m *moduleState) {
	if g := r.repairs.byModule[m.blockKey]; g != nil {
		if a := r.store.find(blockKey{group: g.ID}, variant{pid: g.pid}); a != nil {
			r.store.discard(a)
		}
	}
}

// shardsHeld counts the parity that protects the module alone.
func (r *Receiver) shardsHeld(m *moduleState) int {
	if g := r.repairs.byModule[m.blockKey]; g != nil && g.shards != nil && len(g.Members) == 1 {
		return g.shards.count()
	}
	return 0
}
