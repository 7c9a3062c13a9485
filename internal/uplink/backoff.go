package uplink

import (
	"math/rand/v2"
	"time"
)

const (
	firstRetry  = time.Second
	lastRetry   = 4 * time.Second
	lastRefusal = time.Minute
)

// backoff spaces a box's attempts to connect, from the loss of one connection to the next.
type backoff struct {
	attempts int
	refusals int // attempts in a row in which a server was there, and did not let the box in
	// The longest on air since the loss. A station that has just started knows few of its boxes.
	rejoin time.Duration
}

// next is drawn at random, so that an audience which lost the station together does not
// return together. Its window doubles, and beyond lastRetry only while a server turns the
// box away: such attempts cost the station, and a crowd that kept them up would keep itself out.
func (b *backoff) next(refused bool, rejoin time.Duration) time.Duration {
	b.refusals++
	if !refused {
		b.refusals = 0
	}
	window := min(firstRetry<<min(b.attempts, 8), lastRetry)
	window = min(window<<min(max(b.refusals-1, 0), 8), lastRefusal)
	b.attempts, b.rejoin = b.attempts+1, max(b.rejoin, rejoin)
	switch {
	case b.rejoin <= window:
		return window - rand.N(window*3/4)
	case b.attempts == 1:
		return rand.N(b.rejoin)
	}
	return b.rejoin/2 + rand.N(b.rejoin) // once per window on average, however long the station is away
}
