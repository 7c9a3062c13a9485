package tsio

import (
	"io"
	"time"
)

const (
	// Below dozeBelow bytes a second, even the smallest socket buffer holds what comes during a nap.
	dozeBelow = 2_000_000 / 8
	nap       = 200 * time.Millisecond
	// A reader that is woken lets the rest of the burst arrive.
	burst = 2 * time.Millisecond
	// A read that takes longer has found the source empty.
	waited = 500 * time.Microsecond
)

// dozer takes a slow stream in bursts, because waking for each datagram would be
// most of what an idle box costs.
type dozer struct {
	io.Reader
	since time.Time
	bytes int64
	slow  bool
}

func (d *dozer) Read(b []byte) (int, error) {
	began := time.Now()
	n, err := d.Reader.Read(b)
	now := time.Now()
	if d.bytes += int64(n); d.since.IsZero() {
		d.since = now
	} else if elapsed := now.Sub(d.since); elapsed >= time.Second || d.bytes > dozeBelow {
		d.slow, d.since, d.bytes = float64(d.bytes) < dozeBelow*elapsed.Seconds(), now, 0
	}
	if d.slow && err == nil && now.Sub(began) > waited {
		time.Sleep(nap)
	}
	return n, err
}
