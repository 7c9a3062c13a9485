package tokenbucket

import (
	"testing"
	"time"
)

func TestAttemptsComeBack(t *testing.T) {
	limit, start, taken := New[string](5, time.Minute, 2), time.Now(), 0
	for second := range 601 {
		if limit.Take(start.Add(time.Duration(second)*time.Second), "name", 1) == 0 {
			taken++
		}
	}
	if _ = limit.Take(start.Add(time.Hour), "other", 1); taken != 5+10 || len(limit.fullAt) != 1 {
		t.Errorf("%d attempts in ten minutes, and %d keys kept an hour later", taken, len(limit.fullAt))
	}
}
