package carousel

import (
	"hash/crc32"
	"maps"
	"math/big"
	"slices"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/field"
)

// Spill is scratch files for the blocks of modules that have to wait for another cycle.
// It may lose or damage them, and they are then received again.
type Spill interface {
	Append(file uint64, data []byte) error
	Read(file uint64) ([]byte, error)
	Remove(file uint64)
}

const (
	// An assembly is spilled once this many blocks (8 MB) have gone by without one of its own.
	spillAfter = 2048
	// A larger module would not save memory, since it is read back whole.
	maxSpilled = 4096
	sweepEvery = 128
)

// spilled is the part of an assembly that is in a file, as records of
//
//	number:32 size:16 data CRC:32
type spilled struct {
	file    uint64
	numbers big.Int // a bit for each block
	count   int
}

// count returns how many blocks the assembly has, in memory or not.
func (a *assembly) count() int { return len(a.blocks) + a.spilled.count }

func (a *assembly) isSpilled(number uint32) bool { return a.spilled.numbers.Bit(int(number)) == 1 }

// countBlock counts a block on air, and now and then spills the pinned assemblies that are idle.
func (s *store) countBlock() {
	s.clock++
	if s.spill == nil || s.clock%sweepEvery != 0 {
		return
	}
	for _, variants := range s.assemblies {
		for _, a := range variants {
			if a.pins != 0 && len(a.blocks) > 0 && a.count() <= maxSpilled && s.clock-a.lastUse > spillAfter {
				s.spillBlocks(a)
			}
		}
	}
}

func (s *store) spillBlocks(a *assembly) {
	numbers := slices.Sorted(maps.Keys(a.blocks))
	if a.spilled.count == 0 {
		s.files++
		a.spilled.file = s.files
	}
	var records field.Writer
	for batch := range slices.Chunk(numbers, sweepEvery) {
		records = records[:0]
		for _, number := range batch {
			b, start := a.blocks[number], len(records)
			records = records.U32(number).U16(uint16(len(b.data))).U8(b.data...)
			records = records.U32(crc32.ChecksumIEEE(records[start:]))
			s.remove(b)
			if number < dsmcc.MaxBlocks { // a false number must not size the bit set
				a.spilled.numbers.SetBit(&a.spilled.numbers, int(number), 1)
				a.spilled.count++
			}
		}
		if err := s.spill.Append(a.spilled.file, records); err != nil {
			s.dropSpilled(a)
		}
	}
}

// restore brings an assembly's spilled blocks back into memory, as far as they are intact.
func (s *store) restore(a *assembly) {
	if a.spilled.count == 0 {
		return
	}
	records, _ := s.spill.Read(a.spilled.file) // what is missing is received again
	s.dropSpilled(a)
	for r := field.NewReader(records); r.Len() > 0; {
		record := records[len(records)-r.Len():]
		number := r.U32()
		data := r.Bytes(uint32(r.U16()))
		record = record[:len(record)-r.Len()]
		if sum := r.U32(); r.Short() || sum != crc32.ChecksumIEEE(record) {
			return
		}
		s.add(a, number, data)
	}
}

func (s *store) dropSpilled(a *assembly) {
	if a.spilled.count > 0 {
		s.spill.Remove(a.spilled.file)
	}
	a.spilled = spilled{file: a.spilled.file}
}
