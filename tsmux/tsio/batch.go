package tsio

import (
	"io"
	"time"
)

const (
	// Below this many bytes a second, even the smallest socket buffer holds what arrives during a sleep.
	batchBelow = 2_000_000 / 8
	batchSleep = 200 * time.Millisecond
	// After waking, the consumer waits this long for the rest of the batch.
	batchWait = 2 * time.Millisecond
	// A read that takes longer than this has probably blocked, so the source was empty.
	blockedAfter = 500 * time.Microsecond
)

// batchReader reads a slow stream in batches, by sleeping whenever the source is empty.
// Waking for each datagram would be most of an idle box's CPU time.
type batchReader struct {
	io.Reader
	since time.Time
	bytes int64
	slow  bool
}

func (d *batchReader) Read(b []byte) (int, error) {
	began := time.Now()
	n, err := d.Reader.Read(b)
	now := time.Now()
	d.bytes += int64(n)
	if d.since.IsZero() {
		d.since = now
	} else if elapsed := now.Sub(d.since); elapsed >= time.Second || d.bytes > batchBelow {
		d.slow, d.since, d.bytes = float64(d.bytes) < batchBelow*elapsed.Seconds(), now, 0
	}
	if d.slow && err == nil && d.caughtUp(now.Sub(began)) {
		time.Sleep(batchSleep)
	}
	return n, err
}

// caughtUp asks a socket, which would overflow if a read that was merely slow led to a sleep.
func (d *batchReader) caughtUp(readTook time.Duration) bool {
	if socket, ok := d.Reader.(interface{ isEmpty() bool }); ok {
		return socket.isEmpty()
	}
	return readTook > blockedAfter
}
