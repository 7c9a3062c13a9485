package records

import (
	"crypto/sha256"
	"fmt"
	"io"
	"sort"
	"strconv"

	"github.com/oddci/oddci/box"
)

// numbers is ranges, one line per number. It is computed and never stored.
type numbers struct {
	count int64
	bands []band
}

// band is a run of consecutive numbers whose lines are equally long.
type band struct{ number, record, offset, width int64 }

// Range is the numbers from First to Last.
type Range struct{ First, Last int64 }

// fromRanges makes a line of each number. A task may span several ranges.
func fromRanges(sources []Source) *Input {
	n, hash := &numbers{}, sha256.New()
	var size int64
	for _, source := range sources {
		r := source.Range
		fmt.Fprintf(hash, "range %d %d", r.First, r.Last)
		for left := r.Last - r.First + 1; left > 0; {
			first := r.Last - (left - 1)
			length, width := bandLength(first, left), int64(len(line(nil, first)))
			n.bands = append(n.bands, band{first, n.count, size, width})
			n.count, size, left = n.count+length, size+length*width, left-length
		}
	}
	return &Input{Len: n.count, Size: size, Digest: box.Digest(hash.Sum(nil)), content: n, parts: []part{{unit: "number"}}}
}

func bandLength(first, most int64) int64 {
	low, high, width := int64(1), most, len(line(nil, first))
	for low < high {
		middle := (low + high + 1) / 2
		last := first + (middle - 1)
		if len(line(nil, last)) == width && (last < 0) == (first < 0) {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

func line(dst []byte, number int64) []byte { return append(strconv.AppendInt(dst, number, 10), '\n') }

func (n *numbers) bandOf(record int64) band {
	return n.bands[sort.Search(len(n.bands), func(i int) bool { return n.bands[i].record > record })-1]
}

func (n *numbers) at(record int64) int64 {
	b := n.bandOf(record)
	return b.number + (record - b.record)
}

func (n *numbers) offset(record int64) (int64, error) {
	b := n.bandOf(record)
	return b.offset + (record-b.record)*b.width, nil
}

func (n *numbers) ReadAt(p []byte, offset int64) (read int, err error) {
	b := n.bands[sort.Search(len(n.bands), func(i int) bool { return n.bands[i].offset > offset })-1]
	record, skip := b.record+(offset-b.offset)/b.width, (offset-b.offset)%b.width
	var text [24]byte
	for ; read < len(p); record, skip = record+1, 0 {
		if record >= n.count {
			return read, io.EOF
		}
		read += copy(p[read:], line(text[:0], n.at(record))[skip:])
	}
	return read, nil
}

func (n *numbers) close() {}
