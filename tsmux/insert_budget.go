package tsmux

import (
	"slices"
	"time"
)

const (
	budgetWindow = time.Second
	// Null packets come in bursts, between pictures. Sources make up for a gap
	// of this length, and write off a longer one.
	insertBacklog = 700 * time.Millisecond
	// While they make up for it, they take this many times their usual share.
	catchUpFactor = 1.5
)

// nullBudget rations null packets, so that the inserted PIDs stay evenly spread.
type nullBudget struct {
	needed int64 // bit/s
	warn   func(format string, args ...any)

	share, credit float64
	windowEnd     time.Duration
	lastNull      time.Duration
	nulls         int64
	recent        [3]int64 // bit/s in the last windows, newest first
	short         bool
	// The survey found enough null packets, on the whole, up to here.
	surveyed time.Duration
}

func newNullBudget(needed, available int64, now time.Duration, warn func(string, ...any)) nullBudget {
	b := nullBudget{needed: needed, warn: warn, windowEnd: now + budgetWindow, lastNull: now}
	b.recent = [...]int64{available, available, available}
	b.setShare()
	return b
}

// A passing shortage leaves the share alone, so no burst follows it.
func (b *nullBudget) setShare() {
	b.share = min(1, catchUpFactor*float64(b.needed)/float64(max(1, slices.Max(b.recent[:]))))
}

// offer counts a null packet, and reports whether a source may take it and whether it ends a drought.
func (b *nullBudget) offer(now time.Duration) (allowed, drought bool) {
	drought = now-b.lastNull > insertBacklog
	b.nulls, b.lastNull = b.nulls+1, now
	b.credit = min(b.credit, 1) + b.share
	return b.credit >= 1, drought
}

func (b *nullBudget) spend() { b.credit-- }

// closeWindow warns when a shortage begins, and says when it is over.
func (b *nullBudget) closeWindow(now time.Duration) {
	rate := int64(float64(b.nulls*PacketBits) / (now - b.windowEnd + budgetWindow).Seconds())
	b.recent = [...]int64{rate, b.recent[0], b.recent[1]}
	b.nulls, b.windowEnd = 0, now+budgetWindow
	b.setShare()
	switch starved := rate < b.needed/2 || max(rate, b.recent[1]) < b.needed; {
	case starved && !b.short && now > b.surveyed:
		b.short = true
		b.warn("too few null packets at %v: %v, so the inserted data slows down", now.Round(time.Second), &RateError{b.needed, rate})
	case b.short && slices.Min(b.recent[:]) >= b.needed:
		b.short = false
		b.warn("there are enough null packets again at %v", now.Round(time.Second))
	}
}
