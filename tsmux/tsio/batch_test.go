package tsio

import (
	"testing"
	"testing/synctest"
	"time"
)

// ticking is a socket that is sent a datagram at every interval.
type ticking struct {
	next     time.Time
	interval time.Duration
	waits    int
	late     time.Duration
}

func (s *ticking) Read([]byte) (int, error) {
	if s.late = max(s.late, time.Since(s.next)); time.Until(s.next) > 0 {
		s.waits++
		time.Sleep(time.Until(s.next))
	}
	s.next = s.next.Add(s.interval)
	return 1316, nil
}

func TestOnlyASlowStreamIsTakenInBursts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		play := func(interval time.Duration) *ticking {
			source := &ticking{next: time.Now(), interval: interval}
			reader := batchReader{Reader: source}
			for range 2000 {
				_, _ = reader.Read(nil)
			}
			return source
		}
		if slow := play(10 * time.Millisecond); slow.waits > 300 || slow.late > batchSleep {
			t.Errorf("at 1 Mbit/s it woke %d times, up to %s late", slow.waits, slow.late)
		}
		if fast := play(2 * time.Millisecond); fast.late > 0 {
			t.Errorf("at 5 Mbit/s it was up to %s late", fast.late)
		}
	})
}

// slowSocket is read by a slow processor.
type slowSocket struct{ ticking }

func (s *slowSocket) Read(b []byte) (int, error) {
	time.Sleep(2 * blockedAfter)
	return s.ticking.Read(b)
}

func (s *slowSocket) isEmpty() bool { return time.Until(s.next) > 0 }

func TestASlowProcessorDoesNotFallBehindItsSocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSocket{ticking{next: time.Now(), interval: 10 * time.Millisecond}}
		reader := batchReader{Reader: source}
		for range 2000 {
			_, _ = reader.Read(nil)
		}
		if source.late < batchSleep/2 || source.late > batchSleep {
			t.Errorf("it was up to %s late", source.late)
		}
	})
}
