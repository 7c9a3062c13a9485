package parity

import (
	"bytes"
	"math"

	"github.com/klauspost/reedsolomon"
)

// A code word over GF(2^8) has at most this many shards. GF(2^16) would need no
// stripes, but its tables take over 70 MB, which a set-top box cannot spare.
const wordSize = 256

// Shape sets Stripes and Depth so that the members get the given ratio of
// parity, above 0 and at most 1, in code words as long as possible.
func (g *Group) Shape(ratio float64) {
	widest := int(wordSize / (1 + ratio))
	g.Stripes = (g.Data() + widest - 1) / widest
	g.Depth = min(int(math.Ceil(ratio*float64(g.Width(0)))), wordSize-g.Width(0))
	g.Depth = max(g.Depth, 1)
}

// Width returns the number of data blocks in a stripe.
func (g Group) Width(stripe int) int { return (g.Data() - stripe + g.Stripes - 1) / g.Stripes }

// Encode returns the parity shards of the group's blocks, in the order of their numbers.
func (g Group) Encode(blocks [][]byte) ([][]byte, error) {
	size := g.ShardSize()
	shards := reedsolomon.AllocAligned(g.Stripes*g.Depth, size)
	for stripe := range g.Stripes {
		word := make([][]byte, 0, wordSize)
		for n := stripe; n < len(blocks); n += g.Stripes {
			word = append(word, padded(blocks[n], size))
		}
		for row := range g.Depth {
			word = append(word, shards[stripe+row*g.Stripes])
		}
		code, err := g.code(len(word))
		if err != nil {
			return nil, err
		}
		if err := code.Encode(word); err != nil {
			return nil, err
		}
	}
	return shards, nil
}

// Repair fills in the nil data blocks of one stripe's word, which is its data
// blocks and then its parity. It leaves them padded to the shard size.
//
// The library would invert a matrix as wide as the stripe, which with small blocks is most of
// the work. So the blocks that have arrived are first taken out of the parity, and what is left
// is a code of the lost blocks alone.
func (g Group) Repair(word [][]byte) error {
	size, width := g.ShardSize(), len(word)-g.Depth
	var lost, rows []int
	var known [][]byte
	for i, shard := range word {
		switch {
		case i < width && shard == nil:
			lost = append(lost, i)
		case i < width:
			word[i] = padded(shard, size)
		case shard != nil && len(rows) < len(lost):
			rows, known = append(rows, i), append(known, shard)
		}
	}
	if len(rows) < len(lost) {
		return reedsolomon.ErrTooFewShards
	}
	var field reedsolomon.LowLevel
	matrix, remains := make([][]byte, len(rows)), make([][]byte, len(lost))
	for n, row := range rows {
		remain := bytes.Clone(padded(known[n], size))
		for i, block := range word[:width] {
			factor := reedsolomon.Inv(byte(row ^ i)) // the Cauchy matrix's entry
			if block == nil {
				matrix[n] = append(matrix[n], factor)
			} else {
				field.GalMulSliceXor(factor, block, remain)
			}
		}
		remains = append(remains, remain)
	}
	if len(lost) == 0 {
		return nil
	}
	code, err := reedsolomon.New(len(lost), len(rows),
		reedsolomon.WithCustomMatrix(matrix), reedsolomon.WithMaxGoroutines(1), reedsolomon.WithInversionCache(false))
	if err == nil {
		err = code.ReconstructData(remains)
	}
	for n, i := range lost {
		word[i] = remains[n]
	}
	return err
}

func (g Group) code(shards int) (reedsolomon.Encoder, error) {
	return reedsolomon.New(shards-g.Depth, g.Depth,
		reedsolomon.WithCauchyMatrix(), reedsolomon.WithMaxGoroutines(1), reedsolomon.WithInversionCache(false))
}

func padded(block []byte, size int) []byte {
	if len(block) >= size {
		return block
	}
	return append(make([]byte, 0, size), block...)[:size]
}
