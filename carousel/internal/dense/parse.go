package dense

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

const (
	window             = 32 << 10
	minMatch, maxMatch = 3, 258

	hashBits = 16
	maxTries = 24  // earlier places compared with each
	ample    = 128 // nothing better is sought inside a match this long
)

// token is a match or, with a length of 1, a literal.
type token struct {
	length uint16
	value  uint16 // a distance, or the byte
}

// finder lists the matches at each place of a block: ever longer ones, from ever further back.
type finder struct {
	data         []byte
	last3, last4 [1 << hashBits]int32 // the last place of three and of four bytes, by hash
	before       [window]int32        // the place before with the same four

	found []token
	ends  []int32 // where each place's part of found ends
}

func newFinder(data []byte, history int) *finder {
	f := &finder{data: data}
	for i := range f.last4 {
		f.last3[i], f.last4[i] = -window, -window
	}
	for at := range history {
		f.note(at)
	}
	return f
}

// note enters a place, and returns the last ones that may start alike.
func (f *finder) note(at int) (three, four int) {
	if at+4 > len(f.data) {
		return -window, -window
	}
	const golden = 0x9E3779B1
	word := binary.LittleEndian.Uint32(f.data[at:])
	last3, last4 := &f.last3[word<<8*golden>>(32-hashBits)], &f.last4[word*golden>>(32-hashBits)]
	three, four = int(*last3), int(*last4)
	f.before[at&(window-1)], *last3, *last4 = *last4, int32(at), int32(at)
	return three, four
}

func (f *finder) search(start, end int) {
	f.found, f.ends = f.found[:0], f.ends[:0]
	for at, skipTo := start, 0; at < end; at++ {
		if three, four := f.note(at); at >= skipTo {
			if longest := f.collect(f.data[at:min(at+maxMatch, end)], at, three, four); longest >= ample {
				skipTo = at + longest
			}
		}
		f.ends = append(f.ends, int32(len(f.found)))
	}
}

func (f *finder) collect(ahead []byte, at, from, next int) (longest int) {
	longest = minMatch - 1
	for try := 0; try < maxTries && longest < len(ahead) && at-from < window; try++ {
		if f.data[from+longest] == ahead[longest] {
			if length := sharedPrefix(f.data[from:], ahead); length > longest {
				longest, f.found = length, append(f.found, token{uint16(length), uint16(at - from)})
			}
		}
		from, next = next, int(f.before[next&(window-1)])
	}
	return longest
}

func sharedPrefix(longer, b []byte) (n int) {
	for ; n+8 <= len(b); n += 8 {
		if differ := binary.LittleEndian.Uint64(longer[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < len(b) && longer[n] == b[n] {
		n++
	}
	return n
}

// parser finds the shortest path through a block.
type parser struct {
	cost   [blockSize + 1]uint32 // bits from each place to the end
	choice [blockSize]token
	path   []token
}

// cheapest returns the tokens that would take the fewest bits under code. They are valid until the next call.
func (p *parser) cheapest(block []byte, f *finder, code *codes) []token {
	var lengthCost [maxMatch + 1]uint32
	for length := minMatch; length <= maxMatch; length++ {
		lengthCost[length] = code.letters.cost(lengthSymbol(length))
	}
	p.cost[len(block)] = 0
	for at, value := range slices.Backward(block) {
		rest := p.cost[at:]
		best, choice := code.letters.cost(symbol{index: int(value)})+rest[1], token{1, uint16(value)}
		first, length := int32(0), minMatch
		if at > 0 {
			first = f.ends[at-1]
		}
		for _, match := range f.found[first:f.ends[at]] {
			least, leastLength := uint32(math.MaxUint32), 0
			for ; length <= int(match.length); length++ {
				if cost := lengthCost[length] + rest[length]; cost < least {
					least, leastLength = cost, length
				}
			}
			if least += code.distances.cost(distanceSymbol(int(match.value))); least < best {
				best, choice = least, token{uint16(leastLength), match.value}
			}
		}
		rest[0], p.choice[at] = best, choice
	}
	p.path = p.path[:0]
	for at := 0; at < len(block); at += int(p.choice[at].length) {
		p.path = append(p.path, p.choice[at])
	}
	return p.path
}
