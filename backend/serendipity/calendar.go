package serendipity

import (
	"slices"
	"sort"
	"time"
)

// calendar is the reserved times of one radio or processor, in order, with none
// touching the next.
type calendar []period

type period struct{ start, end time.Duration }

// after returns the index of the first period that ends after t.
func (c calendar) after(t time.Duration) int {
	return sort.Search(len(c), func(i int) bool { return c[i].end > t })
}

// fit returns the start of the first gap of that length, from a time on.
func (c calendar) fit(from, length time.Duration) time.Duration {
	for _, taken := range c[c.after(from):] {
		if from+length <= taken.start {
			break
		}
		from = taken.end
	}
	return from
}

// freeUntil returns the end of the gap in which t lies.
func (c calendar) freeUntil(t time.Duration) time.Duration {
	if next := c.after(t); next < len(c) {
		return c[next].start
	}
	return Never
}

func (c *calendar) reserve(start, end time.Duration) {
	first := c.after(start - 1)
	last := first
	for ; last < len(*c) && (*c)[last].start <= end; last++ {
		start, end = min(start, (*c)[last].start), max(end, (*c)[last].end)
	}
	*c = slices.Replace(*c, first, last, period{start, end})
}
