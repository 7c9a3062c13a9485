// Package tokenbucket limits how often each of many keys may do something.
package tokenbucket

import (
	"maps"
	"sync"
	"time"
)

// Buckets has a token bucket for each key that has used one lately. A bucket is one
// number, the time when it is full again, as in the generic cell rate algorithm.
// Unlike a rate.Limiter it can give a token back, so that only failures count.
type Buckets[K comparable] struct {
	burst   int
	every   time.Duration
	maxKeys int

	mu      sync.Mutex
	fullAt  map[K]time.Time
	sweepAt time.Time
}

// New gives each key a burst of tokens, of which it regains one every so often. While
// maxKeys buckets are in use, further keys wait: that bounds the memory that strangers can take.
func New[K comparable](burst int, every time.Duration, maxKeys int) *Buckets[K] {
	return &Buckets[K]{burst: burst, every: every, maxKeys: maxKeys, fullAt: map[K]time.Time{}}
}

// Take uses tokens and returns 0, or uses none and returns the wait until there are enough.
func (b *Buckets[K]) Take(now time.Time, key K, tokens int) (wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	capacity := time.Duration(b.burst) * b.every
	if now.After(b.sweepAt) {
		maps.DeleteFunc(b.fullAt, func(_ K, fullAt time.Time) bool { return fullAt.Before(now) })
		b.sweepAt = now.Add(max(b.every, time.Second))
	}
	fullAt, known := b.fullAt[key]
	if !known && len(b.fullAt) >= b.maxKeys {
		return b.every
	}
	refill := max(fullAt.Sub(now), 0) + time.Duration(tokens)*b.every
	if refill > capacity {
		return refill - capacity
	}
	b.fullAt[key] = now.Add(refill)
	return 0
}

// Refund gives one token back.
func (b *Buckets[K]) Refund(key K) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if fullAt, known := b.fullAt[key]; known {
		b.fullAt[key] = fullAt.Add(-b.every)
	}
}
