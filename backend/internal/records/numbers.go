package records

import (
	"crypto/sha256"
	"fmt"
	"io"
	"sort"
	"strconv"
)

// numbers is a range, one line per number. It is computed and never stored.
type numbers struct {
	first, count int64
	bands        []band
}

// band is a run of numbers whose lines are equally long.
type band struct{ record, offset, width int64 }

// FromRange makes a line of each number from first to last.
func FromRange(first, last int64) *Input {
	n := &numbers{first: first, count: last - first + 1}
	var size int64
	for record := int64(0); record < n.count; {
		width := len(n.line(nil, record))
		length := n.bandLength(record, width)
		n.bands = append(n.bands, band{record, size, int64(width)})
		record, size = record+length, size+length*int64(width)
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "range %d %d", first, last))
	return &Input{Len: n.count, Size: size, Digest: digest, content: n, unit: "number"}
}

func (n *numbers) bandLength(record int64, width int) int64 {
	low, high := int64(1), n.count-record
	for low < high {
		middle := (low + high + 1) / 2
		last := record + middle - 1
		if len(n.line(nil, last)) == width && (n.first+last < 0) == (n.first+record < 0) {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

func (n *numbers) line(dst []byte, record int64) []byte {
	return append(strconv.AppendInt(dst, n.first+record, 10), '\n')
}

func (n *numbers) offset(record int64) (int64, error) {
	b := n.bands[sort.Search(len(n.bands), func(i int) bool { return n.bands[i].record > record })-1]
	return b.offset + (record-b.record)*b.width, nil
}

func (n *numbers) ReadAt(p []byte, offset int64) (read int, err error) {
	b := n.bands[sort.Search(len(n.bands), func(i int) bool { return n.bands[i].offset > offset })-1]
	record, skip := b.record+(offset-b.offset)/b.width, (offset-b.offset)%b.width
	var line [24]byte
	for ; read < len(p); record, skip = record+1, 0 {
		if record >= n.count {
			return read, io.EOF
		}
		read += copy(p[read:], n.line(line[:0], record)[skip:])
	}
	return read, nil
}

func (n *numbers) close() {}
