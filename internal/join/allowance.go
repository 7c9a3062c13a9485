package join

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/oddci/oddci/provider/account"
)

// maxAllowances bounds the memory that strangers can take. Past it, new ones wait.
const maxAllowances = 100_000

// allowances is a token bucket for each name that has used one lately.
type allowances struct {
	burst int
	every time.Duration

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	swept   time.Time
}

func newAllowances(burst int, every time.Duration) *allowances {
	return &allowances{burst: burst, every: every, buckets: map[string]*rate.Limiter{}}
}

func (a *allowances) take(name string, now time.Time) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.swept) >= a.every {
		maps.DeleteFunc(a.buckets, func(_ string, bucket *rate.Limiter) bool { return bucket.TokensAt(now) >= float64(a.burst) })
		a.swept = now
	}
	if a.buckets[name] == nil && len(a.buckets) < maxAllowances {
		a.buckets[name] = rate.NewLimiter(rate.Every(a.every), a.burst)
	}
	if bucket := a.buckets[name]; bucket == nil || !bucket.AllowN(now, 1) {
		return fmt.Errorf("%w: try again in %v", account.ErrThrottled, a.every)
	}
	return nil
}
