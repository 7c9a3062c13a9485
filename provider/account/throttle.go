package account

import (
	"fmt"
	"maps"
	"sync"
	"time"
)

// A name or an address has this many failed attempts, and regains one this often.
const (
	nameAttempts, nameAttemptEvery       = 5, time.Minute
	addressAttempts, addressAttemptEvery = 20, 15 * time.Second

	maxThrottled = 100_000 // names or addresses at once
)

// throttle limits attempts by key. Unlike a rate.Limiter it can give one back, so
// that only failures count.
type throttle struct {
	attempts int
	every    time.Duration

	mu     sync.Mutex
	rested map[string]time.Time // when a key has all its attempts again
	swept  time.Time
}

func newThrottle(attempts int, every time.Duration) *throttle {
	return &throttle{attempts: attempts, every: every, rested: map[string]time.Time{}}
}

func (t *throttle) take(key string, now time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Sub(t.swept) >= t.every {
		maps.DeleteFunc(t.rested, func(_ string, rested time.Time) bool { return rested.Before(now) })
		t.swept = now
	}
	rested, known := t.rested[key]
	owed := max(rested.Sub(now), 0) + t.every
	wait := owed - time.Duration(t.attempts)*t.every
	if !known && len(t.rested) >= maxThrottled {
		wait = t.every
	}
	if wait > 0 {
		return fmt.Errorf("%w: try again in %s", ErrThrottled, (wait + time.Second - 1).Truncate(time.Second))
	}
	t.rested[key] = now.Add(owed)
	return nil
}

func (t *throttle) refund(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if rested, known := t.rested[key]; known {
		t.rested[key] = rested.Add(-t.every)
	}
}
