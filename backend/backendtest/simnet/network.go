// Package simnet is the direct channel of the simulations in virtual time.
//
// It is not a stable API, and may change in any release.
package simnet

import (
	"math/rand/v2"
	"time"
)

// Faults is what the direct channel does to messages.
type Faults struct {
	Loss, Doubling float64       // shares of the messages
	Jitter         time.Duration // the longest extra delay, which also reorders
}

// Network carries messages in either direction.
type Network struct {
	Faults
	After func(time.Duration, func())
	Rand  *rand.Rand
}

// Carry delivers a message no sooner than delay: once, twice or never.
func (n *Network) Carry(delay time.Duration, deliver func()) {
	copies := 1
	if n.Rand.Float64() < n.Loss {
		copies = 0
	} else if n.Rand.Float64() < n.Doubling {
		copies = 2
	}
	for range copies {
		n.After(delay+time.Duration(n.Rand.Int64N(int64(n.Jitter)+1)), deliver)
	}
}

// Line is one direction of one box's channel, where messages wait their turn.
type Line struct{ free time.Time }

// Send returns how long it is until the last of so many bytes has left, at rate bit/s.
func (l *Line) Send(now time.Time, bytes int, rate int64) time.Duration {
	wait := max(l.free.Sub(now), 0) + 8*time.Duration(bytes)*time.Second/time.Duration(rate)
	l.free = now.Add(wait)
	return wait
}
