package carousel

import (
	"fmt"
	"slices"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/internal/field"
)

// A change to one module means computing its whole group's parity again, so a group
// takes no further modules once it has this many blocks (33 MB).
const maxGroupBlocks = 8192

// parityGroup is the parity of some modules, ready to be sent.
type parityGroup struct {
	parity.Group
	first *module
	loop  *sectionLoop
}

// parityGroups gives each file with a module of its own a parity group. The other modules
// share groups, since a short code word needs far more parity for the same protection.
func (e *encoder) parityGroups(modules []*module, before []*parityGroup) ([]*parityGroup, error) {
	var sets [][]*module
	shared, blocks := -1, 0
	for _, m := range modules {
		switch {
		case m.class.interval > 0:
		case m.class.alone:
			sets = append(sets, []*module{m})
		case shared < 0 || blocks >= maxGroupBlocks || len(sets[shared]) == parity.MaxMembers:
			shared, blocks, sets = len(sets), m.blocks(), append(sets, []*module{m})
		default:
			sets[shared], blocks = append(sets[shared], m), blocks+m.blocks()
		}
	}
	groups := make([]*parityGroup, len(sets))
	for i, set := range sets {
		g := e.describeGroup(set)
		if old := slices.IndexFunc(before, func(old *parityGroup) bool { return old.ID == g.ID }); old >= 0 {
			g.loop = before[old].loop
		} else if err := g.encode(set); err != nil {
			return nil, fmt.Errorf("computing parity: %w", err)
		}
		groups[i] = g
	}
	return groups, nil
}

func (e *encoder) describeGroup(modules []*module) *parityGroup {
	g := parity.Group{Download: e.config.CarouselID, BlockSize: dsmcc.MaxBlockSize}
	var digests []uint64
	for _, m := range modules {
		g.Members = append(g.Members, parity.Member{Module: m.id, Version: m.version, Size: uint32(m.len())})
		digests = append(digests, m.digest)
	}
	g.Shape(e.config.Parity)
	g.ID = g.Name(digests)
	return &parityGroup{Group: g, first: modules[0]}
}

func (g *parityGroup) encode(modules []*module) error {
	var blocks [][]byte
	for _, m := range modules {
		for n := range m.blocks() {
			blocks = append(blocks, m.block(nil, n))
		}
	}
	shards, err := g.Encode(blocks)
	if err != nil {
		return err
	}
	id := g.ID
	g.loop = newLoop(len(shards), len(shards)*(g.ShardSize()+parity.ShardOverhead), func(w field.Writer, _ []byte, n int) field.Writer {
		return parity.Shard{Group: id, Number: uint32(n), Data: shards[n]}.Append(w)
	})
	return nil
}
