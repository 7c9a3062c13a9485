package tsmux

import (
	"slices"
	"time"
)

const (
	budgetWindow = time.Second
	// Null packets come in bursts, between pictures. Sources catch up after a gap of up
	// to this length, and not after a longer one.
	insertBacklog = 700 * time.Millisecond
	// While they catch up, they take at most this many times their usual share.
	catchUpFactor = 1.5
)

// nullBudget is a token bucket over null packets: each adds share to the credit, and an
// inserted packet costs 1. That keeps the inserted PIDs evenly spread.
type nullBudget struct {
	needed int64 // bit/s
	warn   func(format string, args ...any)

	share, credit float64
	windowEnd     time.Duration
	lastNull      time.Duration
	nulls         int64
	recent        [3]int64 // bit/s in the last windows, newest first
	inShortage    bool
	// Up to this time the survey found enough null packets on average, so there is no warning.
	surveyed time.Duration
}

func (b *nullBudget) begin(available int64, now, surveyed time.Duration) {
	b.windowEnd, b.lastNull, b.surveyed = now+budgetWindow, now, surveyed
	b.recent = [...]int64{available, available, available}
	b.setShare()
}

func (b *nullBudget) setNeeded(needed int64) {
	b.needed = needed
	b.setShare()
}

// setShare uses the best recent window, so that a brief shortage is not followed by a burst.
func (b *nullBudget) setShare() {
	b.share = min(1, catchUpFactor*float64(b.needed)/float64(max(1, slices.Max(b.recent[:]))))
}

// offer counts a null packet. It reports whether a source may take it, and whether
// the gap before it was too long to catch up.
func (b *nullBudget) offer(now time.Duration) (allowed, longGap bool) {
	longGap = now-b.lastNull > insertBacklog
	b.nulls, b.lastNull = b.nulls+1, now
	b.credit = min(b.credit, 1) + b.share
	return b.credit >= 1, longGap
}

func (b *nullBudget) spend() { b.credit-- }

// closeWindow warns when a shortage begins, and says when it is over.
func (b *nullBudget) closeWindow(now time.Duration) {
	rate := int64(float64(b.nulls*PacketBits) / (now - b.windowEnd + budgetWindow).Seconds())
	b.recent = [...]int64{rate, b.recent[0], b.recent[1]}
	b.nulls, b.windowEnd = 0, now+budgetWindow
	b.setShare()
	switch starved := rate < b.needed/2 || max(rate, b.recent[1]) < b.needed; {
	case starved && !b.inShortage && now > b.surveyed:
		b.inShortage = true
		b.warn("too few null packets at %v: %v, so the inserted data slows down", now.Round(time.Second), &RateError{b.needed, rate})
	case b.inShortage && slices.Min(b.recent[:]) >= b.needed:
		b.inShortage = false
		b.warn("there are enough null packets again at %v", now.Round(time.Second))
	}
}
