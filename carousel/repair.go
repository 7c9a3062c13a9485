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
	if r.repairs.byID == nil {
		r.repairs = repairs{map[uint64]*repair{}, map[subject]*repair{}}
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
	for _, g := range r.repairs.byID {
		r.reviewRepair(g)
	}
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

func (g *repair) width(stripe int) int {
	return (g.starts[len(g.Members)] - stripe + g.Stripes - 1) / g.Stripes
}

// locate returns the member that a data block belongs to, and its number and size there.
func (g *repair) locate(block int) (member int, number uint32, size int) {
	member, exact := slices.BinarySearch(g.starts, block)
	if !exact {
		member--
	}
	number = uint32(block - g.starts[member])
	return member, number, listing{size: g.Members[member].Size, blockSize: g.BlockSize}.sizeOfBlock(number)
}

// word returns what is held of a stripe, and how many of its data blocks and shards that is.
func (g *repair) word(stripe int) (word [][]byte, data, shards int) {
	width, shardSize := g.width(stripe), g.ShardSize()
	word = make([][]byte, width+g.Depth)
	for i := range width {
		member, number, size := g.locate(stripe + i*g.Stripes)
		if b := g.members[member].blocks[number]; b != nil && len(b.data) >= size {
			word[i] = b.data[:size]
			data++
		}
	}
	for row := range g.Depth {
		if b := g.shards.blocks[uint32(stripe+row*g.Stripes)]; b != nil && len(b.data) == shardSize {
			word[width+row] = b.data
			shards++
		}
	}
	return word, data, shards
}

// mend rebuilds a stripe's missing blocks, if enough of it is there.
func (r *Receiver) mend(g *repair, stripe int) {
	word, data, shards := g.word(stripe)
	width := g.width(stripe)
	if g.arrived[stripe] = data + shards; data == width || data+shards < width || g.Repair(word) != nil {
		return
	}
	for i, block := range word[:width] {
		member, number, size := g.locate(stripe + i*g.Stripes)
		if r.store.add(g.members[member], number, block[:size]) {
			if m := r.mountedAs(g, g.Members[member]); m != nil && m.needed {
				r.enqueue(m)
			}
		}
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
