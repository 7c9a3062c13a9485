package contactnet

import (
	"slices"
	"sort"
	"time"
)

// Calendar is the reserved times of one radio or processor, in order, with none
// touching the next.
type Calendar []period

type period struct{ start, end time.Duration }

// after returns the index of the first period that ends after t.
func (c Calendar) after(t time.Duration) int {
	return sort.Search(len(c), func(i int) bool { return c[i].end > t })
}

// Fit returns the start of the first gap of that length, from a time on.
func (c Calendar) Fit(from, length time.Duration) time.Duration {
	for _, taken := range c[c.after(from):] {
		if from+length <= taken.start {
			break
		}
		from = taken.end
	}
	return from
}

// FreeUntil returns the end of the gap in which t lies.
func (c Calendar) FreeUntil(t time.Duration) time.Duration {
	if next := c.after(t); next < len(c) {
		return c[next].start
	}
	return Never
}

// Reserve adds a period.
func (c *Calendar) Reserve(start, end time.Duration) {
	first := c.after(start - 1)
	last := first
	for ; last < len(*c) && (*c)[last].start <= end; last++ {
		start, end = min(start, (*c)[last].start), max(end, (*c)[last].end)
	}
	*c = slices.Replace(*c, first, last, period{start, end})
}
