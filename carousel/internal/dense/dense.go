// Package dense writes zlib streams (RFC 1950 and 1951) that any receiver inflates, and
// that are smaller than the libraries'. It picks matches by their cost in bits over a whole
// block, and takes those of three bytes too, which abound in machine code.
package dense

import (
	"bytes"
	"encoding/binary"
	"hash/adler32"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const (
	segmentSize = 1 << 20  // compressed side by side
	blockSize   = 32 << 10 // each has codes of its own
)

// Compress returns data as a zlib stream, always the same for the same data.
func Compress(data []byte) []byte {
	segments := make([][]byte, (len(data)+segmentSize-1)/segmentSize)
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for i := range segments {
		work.Go(func() error {
			start := i * segmentSize
			history := min(start, window)
			segments[i] = compressSegment(data[start-history:min(start+segmentSize, len(data))], history)
			return nil
		})
	}
	_ = work.Wait() // none fails

	header, lastBlock := []byte{0x78, 0xDA}, []byte{1, 0, 0, 0xFF, 0xFF}
	stream := append(append(header, bytes.Join(segments, nil)...), lastBlock...)
	return binary.BigEndian.AppendUint32(stream, adler32.Checksum(data))
}

// compressSegment returns blocks for data[start:], in whole bytes.
func compressSegment(data []byte, start int) []byte {
	var out bitWriter
	var p parser
	matches, code := newFinder(data, start), newCodes(nil)
	for ; start < len(data); start += blockSize {
		end := min(start+blockSize, len(data))
		matches.search(start, end)
		// The block before gives the first guess at the costs, and that parse the second.
		var tokens []token
		for range 2 {
			tokens = p.cheapest(data[start:end], matches, code)
			code = newCodes(tokens)
		}
		code.writeBlock(&out, tokens)
	}
	const storedHeader = 3 // an empty stored block ends on a byte
	out.write(0, storedHeader)
	out.write(0, -out.count&7)
	return append(out.bytes, 0, 0, 0xFF, 0xFF)
}
