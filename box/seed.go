package box

// Seed decides what a task may draw at random. The tasks of a block have consecutive
// seeds, by their first record, and replicas of a task have the same.
type Seed uint64

// Short returns a number below 2³⁰ for generators that take a small seed. It permutes the
// seed's low 30 bits, so consecutive seeds never give equal numbers, nor close ones.
func (s Seed) Short() uint32 {
	const mask = 1<<30 - 1
	x := uint32(s) & mask
	x = (x ^ x>>15) * 0x2c1b3c6d & mask
	x = (x ^ x>>12) * 0x297a2d39 & mask
	return x ^ x>>15
}
