package throttle

import (
	"testing"
	"time"
)

func TestAttemptsComeBack(t *testing.T) {
	limit, start, taken := New(5, time.Minute), time.Now(), 0
	for second := range 601 {
		if limit.Take("name", start.Add(time.Duration(second)*time.Second)) == nil {
			taken++
		}
	}
	if _ = limit.Take("other", start.Add(time.Hour)); taken != 5+10 || len(limit.rested) != 1 {
		t.Errorf("%d attempts in ten minutes, and %d keys kept an hour later", taken, len(limit.rested))
	}
}
