package carousel

import (
	"fmt"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

// The bounds of [Config.BlockSize].
const (
	MinBlockSize = 64
	MaxBlockSize = dsmcc.MaxBlockSize

	// One lost packet costs a whole block. At 5% loss that is two in three of the largest
	// blocks, which is more than parity repairs, and one in seven of these. With its header
	// and pointer, the section of such a block fills exactly three packets.
	parityBlockSize = 3*184 - 1 - dsmcc.BlockOverhead
)

func checkBlockSize(size int) error {
	if size != 0 && (size < MinBlockSize || size > MaxBlockSize) {
		return fmt.Errorf("blocks of %d bytes are out of range: give %d to %d", size, MinBlockSize, MaxBlockSize)
	}
	return nil
}

// blockSizeFor returns the block size of a module. It has few values, since each needs a DII of its own.
func (c Config) blockSizeFor(moduleSize int) int {
	size := c.BlockSize
	if size == 0 {
		size = parityBlockSize
		// A television gains nothing from parity, and may fail on a module of many blocks.
		if c.Parity == 0 || c.Profile != Generic && dsmcc.Blocks(moduleSize, size) > advisedBlocks {
			return MaxBlockSize
		}
	}
	for size < MaxBlockSize && dsmcc.Blocks(moduleSize, size) > dsmcc.MaxBlocks {
		size = min(2*size, MaxBlockSize)
	}
	return size
}

// versionDigest changes with the block size too, so that no receiver mixes blocks of two sizes.
func (m *module) versionDigest() uint64 { return m.digest + uint64(MaxBlockSize-m.blockSize) }
