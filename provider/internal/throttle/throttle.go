// Package throttle limits how often each of many names may do something.
package throttle

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/oddci/oddci/provider/account"
)

// maxNames bounds the memory that strangers can take. Past it, new ones wait.
const maxNames = 100_000

// Throttle is a token bucket for each name that has used one lately. Unlike a
// rate.Limiter it can give a token back, so that only failures count.
type Throttle struct {
	burst int
	every time.Duration

	mu     sync.Mutex
	rested map[string]time.Time // when a name has its whole burst again
	swept  time.Time
}

// New gives each name a burst, of which it regains one every so often.
func New(burst int, every time.Duration) *Throttle {
	return &Throttle{burst: burst, every: every, rested: map[string]time.Time{}}
}

// Take uses a token, or returns [account.ErrThrottled].
func (t *Throttle) Take(name string, now time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.swept) >= t.every {
		maps.DeleteFunc(t.rested, func(_ string, rested time.Time) bool { return rested.Before(now) })
		t.swept = now
	}
	rested, known := t.rested[name]
	owed := max(rested.Sub(now), 0) + t.every
	wait := owed - time.Duration(t.burst)*t.every
	if !known && len(t.rested) >= maxNames {
		wait = t.every
	}
	if wait > 0 {
		return fmt.Errorf("%w: try again in %s", account.ErrThrottled, (wait + time.Second - 1).Truncate(time.Second))
	}
	t.rested[name] = now.Add(owed)
	return nil
}

// Refund gives a token back.
func (t *Throttle) Refund(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if rested, known := t.rested[name]; known {
		t.rested[name] = rested.Add(-t.every)
	}
}
