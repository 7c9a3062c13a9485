package carousel

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

const chunkSize = 1 << 20

// chunks is a buffer that grows without copying what it has. All but the last are full.
type chunks [][]byte

func (c *chunks) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(*c) == 0 {
			*c = append(*c, nil) // most modules are small
		} else if c.len()%chunkSize == 0 {
			*c = append(*c, make([]byte, 0, chunkSize))
		}
		last := &(*c)[len(*c)-1]
		n := min(len(rest), chunkSize-len(*last))
		*last, rest = append(*last, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

func (c chunks) len() int {
	if len(c) == 0 {
		return 0
	}
	return (len(c)-1)*chunkSize + len(c[len(c)-1])
}

// slice returns a part of at most chunkSize bytes, in scratch if it lies in two chunks.
func (c chunks) slice(scratch []byte, from, to int) []byte {
	rest := c[from/chunkSize][from%chunkSize:]
	if len(rest) >= to-from {
		return rest[:to-from]
	}
	return append(append(scratch[:0], rest...), c[to/chunkSize][:to%chunkSize]...)
}

// trimmed frees the unused capacity of the last chunk.
func (c chunks) trimmed() chunks {
	c[len(c)-1] = bytes.Clone(c[len(c)-1])
	return c
}

func (c chunks) digest() uint64 {
	hash := xxhash.New()
	for _, chunk := range c {
		_, _ = hash.Write(chunk) // it never fails
	}
	return hash.Sum64()
}
