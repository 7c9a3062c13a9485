package carousel

import (
	"fmt"

	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/internal/field"
)

// A change to one module means computing its whole group's parity again, so a group
// takes no further modules once it has this many blocks.
const maxGroupBlocks = 8192

// parityGroup is the parity of some modules, ready to be sent.
type parityGroup struct {
	parity.Group
	loop *sectionLoop
}

// parityGroups gives each file with a module of its own a parity group. The other modules
// share groups, since a short code word needs far more parity for the same protection.
func (e *encoder) parityGroups(modules []*module, before []*parityGroup) ([]*parityGroup, error) {
	var sets [][]*module
	type openSet struct{ index, blocks int }
	shared := map[int]*openSet{} // by block size
	for _, m := range modules {
		switch set := shared[m.blockSize]; {
		case m.class.interval > 0:
		case m.class.alone:
			sets = append(sets, []*module{m})
		case set == nil || set.blocks >= maxGroupBlocks || len(sets[set.index]) == parity.MaxMembers:
			shared[m.blockSize], sets = &openSet{len(sets), m.blocks()}, append(sets, []*module{m})
		default:
			sets[set.index], set.blocks = append(sets[set.index], m), set.blocks+m.blocks()
		}
	}
	known := make(map[uint64]*sectionLoop, len(before))
	for _, g := range before {
		known[g.ID] = g.loop
	}
	groups := make([]*parityGroup, len(sets))
	for i, set := range sets {
		g := e.describeGroup(set)
		if err := g.setLoop(set, known[g.ID]); err != nil {
			return nil, fmt.Errorf("computing parity: %w", err)
		}
		groups[i], set[0].loop.parity = g, g.loop
	}
	return groups, nil
}

func (e *encoder) describeGroup(modules []*module) *parityGroup {
	g := parity.Group{Download: e.config.CarouselID, BlockSize: modules[0].blockSize}
	var digests []uint64
	for _, m := range modules {
		g.Members = append(g.Members, parity.Member{Module: m.id, Version: m.version, Size: uint32(m.len())})
		digests = append(digests, m.digest)
	}
	g.Shape(e.config.Parity)
	g.ID = g.Name(digests)
	return &parityGroup{Group: g}
}

// setLoop computes the group's parity, unless the previous snapshot has it or it is streamed.
func (g *parityGroup) setLoop(modules []*module, previous *sectionLoop) error {
	switch {
	case modules[0].loop.isStreamed():
		g.streamWith(modules[0])
		if previous != nil {
			g.loop.cursor = previous.cursor
		}
	case previous != nil:
		g.loop = previous
	default:
		var blocks [][]byte
		for _, m := range modules {
			blocks = m.appendBlocks(blocks)
		}
		shards, err := g.Encode(blocks)
		if err != nil {
			return err
		}
		g.loop = shardLoop(g.Group, func(n int) []byte { return shards[n] })
	}
	return nil
}

// streamWith has each load of a streamed module compute its parity too.
func (g *parityGroup) streamWith(m *module) {
	data, load := m.loop, m.loop.load
	data.load = func() ([]byte, [][]byte, error) {
		content, _, err := load()
		if err != nil {
			return nil, nil, err
		}
		shards, err := g.Encode(m.withTail(content).appendBlocks(nil))
		return content, shards, err
	}
	g.loop = shardLoop(g.Group, func(n int) []byte { return data.content.shards[n] })
}

func (p payload) appendBlocks(blocks [][]byte) [][]byte {
	for n := range p.blocks() {
		blocks = append(blocks, p.block(nil, n))
	}
	return blocks
}

func shardLoop(g parity.Group, shard func(n int) []byte) *sectionLoop {
	count := g.Stripes * g.Depth
	return newLoop(count, count*(g.ShardSize()+parity.ShardOverhead), func(w field.Writer, _ []byte, n int) field.Writer {
		return parity.Shard{Group: g.ID, Number: uint32(n), Data: shard(n)}.Append(w)
	})
}
