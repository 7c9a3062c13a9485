// Package throttle refuses the requests of a name that makes too many.
package throttle

import (
	"fmt"
	"time"

	"github.com/oddci/oddci/internal/tokenbucket"
	"github.com/oddci/oddci/provider/account"
)

const maxNames = 100_000

// Throttle has a token bucket for each name.
type Throttle struct{ *tokenbucket.Buckets[string] }

// New gives each name a burst, of which it regains one every so often.
func New(burst int, every time.Duration) *Throttle {
	return &Throttle{tokenbucket.New[string](burst, every, maxNames)}
}

// Take uses a token, or returns [account.ErrThrottled].
func (t *Throttle) Take(name string, now time.Time) error {
	if wait := t.Buckets.Take(now, name, 1); wait > 0 {
		return fmt.Errorf("%w: try again in %s", account.ErrThrottled, (wait + time.Second - 1).Truncate(time.Second))
	}
	return nil
}
