package carousel

import (
	"slices"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

const (
	// The memory that a block costs besides its data, if it is the only one of its module.
	blockOverhead = 400
	// Enough to rebuild a module of 1 MiB without allocating.
	maxFreeBlocks = 272
	// How many combinations of PID and version are kept of one module.
	maxVariants = 8
)

// blockKey identifies what blocks belong to: a module, or a parity group.
type blockKey struct {
	group    uint64
	download uint32
	module   uint16
}

// variant separates the blocks that have one key but come from different PIDs or versions.
type variant struct {
	pid     tsmux.PID
	version uint8
}

// A pin is a reason to keep blocks.
type pin uint8

const (
	pinWanted pin = 1 << iota
	pinRepair
)

// assembly is the blocks received so far of one variant.
type assembly struct {
	blockKey
	variant
	blocks map[uint32]*block
	pins   pin

	spilled spilled // only while it is pinned
	lastUse uint64  // the store's clock when a block of it last came
}

type block struct {
	data         []byte
	number       uint32
	owner        *assembly
	older, newer *block // among the spare blocks
}

func (b *block) cost() int { return cap(b.data) + blockOverhead }

// store holds received blocks. Those that nothing pins are spare: they are kept in case
// they are wanted soon, and are evicted oldest first.
//
// Invariant: a block is in the spare list exactly while its assembly has no pin.
type store struct {
	assemblies map[blockKey][]*assembly
	spare      block // sentinel of a circular list: spare.newer is the oldest block
	spareBytes int64
	free       []*block

	spill Spill  // may be nil
	clock uint64 // counts the blocks on air
	files uint64 // counts the spill's files
}

func newStore(spill Spill) *store {
	s := &store{assemblies: map[blockKey][]*assembly{}, spill: spill}
	s.spare.older, s.spare.newer = &s.spare, &s.spare
	return s
}

func (s *store) find(key blockKey, v variant) *assembly {
	for _, a := range s.assemblies[key] {
		if a.variant == v {
			return a
		}
	}
	return nil
}

// open returns an assembly, and creates it if there is none.
func (s *store) open(key blockKey, v variant) *assembly {
	if a := s.find(key, v); a != nil {
		return a
	}
	if others := s.assemblies[key]; len(others) >= maxVariants {
		if oldest := slices.IndexFunc(others, func(a *assembly) bool { return a.pins == 0 }); oldest >= 0 {
			s.discard(others[oldest])
		}
	}
	a := &assembly{blockKey: key, variant: v, blocks: map[uint32]*block{}}
	s.assemblies[key] = append(s.assemblies[key], a)
	return a
}

// add copies a block into a, and reports whether it is new there.
func (s *store) add(a *assembly, number uint32, data []byte) bool {
	a.lastUse = s.clock
	if a.blocks[number] != nil || a.isSpilled(number) {
		return false
	}
	var b *block
	if last := len(s.free) - 1; last >= 0 {
		b, s.free[last], s.free = s.free[last], nil, s.free[:last]
	}
	switch {
	case b != nil && cap(b.data) >= len(data) && cap(b.data)/2 <= len(data):
	case len(data) < dsmcc.MaxBlockSize/2:
		b = &block{data: make([]byte, 0, len(data))}
	default:
		b = &block{data: make([]byte, 0, dsmcc.MaxBlockSize)}
	}
	b.data, b.number, b.owner = append(b.data[:0], data...), number, a
	a.blocks[number] = b
	if a.pins == 0 {
		s.link(b)
	}
	return true
}

// link appends a block to the spare list.
func (s *store) link(b *block) {
	b.older, b.newer = s.spare.older, &s.spare
	b.older.newer, b.newer.older = b, b
	s.spareBytes += int64(b.cost())
}

func (s *store) unlink(b *block) {
	b.older.newer, b.newer.older = b.newer, b.older
	b.older, b.newer = nil, nil
	s.spareBytes -= int64(b.cost())
}

func (s *store) remove(b *block) {
	a := b.owner
	if a.pins == 0 {
		s.unlink(b)
	}
	delete(a.blocks, b.number)
	b.owner = nil
	if len(s.free) < maxFreeBlocks {
		s.free = append(s.free, b)
	}
	s.closeIfIdle(a)
}

func (s *store) closeIfIdle(a *assembly) {
	if a.pins != 0 || len(a.blocks) > 0 {
		return
	}
	if rest := slices.DeleteFunc(s.assemblies[a.blockKey], func(other *assembly) bool { return other == a }); len(rest) > 0 {
		s.assemblies[a.blockKey] = rest
	} else {
		delete(s.assemblies, a.blockKey)
	}
}

// discard discards an assembly's blocks, pinned or not.
func (s *store) discard(a *assembly) {
	s.dropSpilled(a)
	for _, b := range a.blocks {
		s.remove(b)
	}
}

// discardSpare discards the spare blocks of the key's variants that match.
func (s *store) discardSpare(key blockKey, match func(variant) bool) {
	for _, a := range slices.Clone(s.assemblies[key]) {
		if a.pins == 0 && match(a.variant) {
			s.discard(a)
		}
	}
}

func (s *store) pin(a *assembly, reason pin) {
	if a.pins == 0 {
		for _, b := range a.blocks {
			s.unlink(b)
		}
	}
	a.pins |= reason
}

func (s *store) unpin(a *assembly, reason pin) {
	if a.pins&reason == 0 {
		return
	}
	a.pins &^= reason
	if a.pins == 0 {
		s.dropSpilled(a)
		for _, b := range a.blocks {
			s.link(b)
		}
		s.closeIfIdle(a)
	}
}

// trim discards the oldest spare blocks beyond limit bytes.
func (s *store) trim(limit int64) {
	for s.spareBytes > limit {
		s.remove(s.spare.newer)
		// While only unwanted blocks come, those that a finished module has freed drain away.
		if last := len(s.free) - 1; last > 0 {
			s.free[last], s.free = nil, s.free[:last]
		}
	}
}
