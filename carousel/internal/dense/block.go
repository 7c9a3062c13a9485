package dense

import (
	"math/bits"
	"slices"
)

// The alphabets of RFC 1951, section 3.2.5. Letters are literals, the block's end and lengths.
const (
	letterCount, distanceCount = 286, 30
	endOfBlock, firstLength    = 256, 257
)

// lengthsOrder is the order in which a header gives the code for code lengths.
var lengthsOrder = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// graded splits a number so that every 2^precision symbols cover twice the range of those before.
func graded(number, precision, first int) symbol {
	extraBits := max(bits.Len(uint(number))-precision-1, 0)
	return symbol{first + extraBits<<precision + number>>extraBits, number & (1<<extraBits - 1), extraBits}
}

func lengthSymbol(length int) symbol {
	if length == maxMatch {
		return symbol{index: letterCount - 1}
	}
	return graded(length-minMatch, 2, firstLength)
}

func distanceSymbol(distance int) symbol { return graded(distance-1, 1, 0) }

// codes are those of one block.
type codes struct{ letters, distances huffman }

func newCodes(tokens []token) *codes {
	const maxLength = 15
	letters, distances := make([]int, letterCount), make([]int, distanceCount)
	letters[endOfBlock] = 1
	for _, t := range tokens {
		if t.length == 1 {
			letters[t.value]++
		} else {
			letters[lengthSymbol(int(t.length)).index]++
			distances[distanceSymbol(int(t.value)).index]++
		}
	}
	return &codes{newHuffman(letters, maxLength), newHuffman(distances, maxLength)}
}

func (c *codes) writeBlock(out *bitWriter, tokens []token) {
	c.writeHeader(out)
	for _, t := range tokens {
		if t.length == 1 {
			c.letters.write(out, symbol{index: int(t.value)})
		} else {
			c.letters.write(out, lengthSymbol(int(t.length)))
			c.distances.write(out, distanceSymbol(int(t.value)))
		}
	}
	c.letters.write(out, symbol{index: endOfBlock})
}

func (c *codes) writeHeader(out *bitWriter) {
	const dynamicNotLast, maxLength = 0b100, 7
	runs, counts := runsOf(slices.Concat(c.letters.lengths, c.distances.lengths)), make([]int, len(lengthsOrder))
	for _, run := range runs {
		counts[run.index]++
	}
	code := newHuffman(counts, maxLength)
	out.write(dynamicNotLast, 3)
	out.write(letterCount-257, 5)
	out.write(distanceCount-1, 5)
	out.write(len(lengthsOrder)-4, 4)
	for _, index := range lengthsOrder {
		out.write(code.lengths[index], 3)
	}
	for _, run := range runs {
		code.write(out, run)
	}
}

// runsOf shortens code lengths with the symbol that repeats the one before, 3 to 6 times.
func runsOf(lengths []int) (runs []symbol) {
	const repeat, least, most = 16, 3, 6
	for at := 0; at < len(lengths); {
		n := 0
		for at > 0 && n < most && at+n < len(lengths) && lengths[at+n] == lengths[at-1] {
			n++
		}
		if n >= least {
			runs, at = append(runs, symbol{repeat, n - least, 2}), at+n
		} else {
			runs, at = append(runs, symbol{index: lengths[at]}), at+1
		}
	}
	return runs
}
