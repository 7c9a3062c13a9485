package carousel

import "slices"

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
	return member, number, moduleInfo{size: g.Members[member].Size, blockSize: g.BlockSize}.sizeOfBlock(number)
}

// codeWord returns a stripe's Reed-Solomon code word, with nil for what is missing, and
// how many data blocks and shards it holds.
func (g *repair) codeWord(stripe int) (word [][]byte, data, shards int) {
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

// repairStripe rebuilds a stripe's missing blocks. That takes as many blocks and shards as the stripe has blocks.
func (r *Receiver) repairStripe(g *repair, stripe int) {
	for _, a := range g.members {
		r.store.restore(a)
	}
	r.store.restore(g.shards)
	word, data, shards := g.codeWord(stripe)
	width := g.width(stripe)
	g.arrived[stripe] = data + shards
	if data == width || data+shards < width {
		return
	}
	if err := g.Repair(word); err != nil {
		return
	}
	for i, block := range word[:width] {
		member, number, size := g.locate(stripe + i*g.Stripes)
		added := r.store.add(g.members[member], number, block[:size])
		if !added {
			continue
		}
		if m := r.moduleOfMember(g, g.Members[member]); m != nil && m.needed {
			r.enqueue(m)
		}
	}
}
