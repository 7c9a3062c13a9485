package dve

import (
	"bytes"
	"fmt"
	"slices"
)

// keptAtEachEnd is how much is kept of each end of a task's stderr.
const keptAtEachEnd = 4 << 10

// clippedBuffer is a writer that keeps the start and the end of what it is given.
type clippedBuffer struct {
	head, tail []byte
	total      int64
}

func (c *clippedBuffer) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), keptAtEachEnd-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[max(n, len(p)-keptAtEachEnd):]...)
	c.tail = c.tail[max(0, len(c.tail)-keptAtEachEnd):]
	return len(p), nil
}

func (c *clippedBuffer) bytes() []byte {
	kept := slices.Clip(c.head)
	if dropped := c.total - int64(len(c.head)+len(c.tail)); dropped > 0 {
		kept = fmt.Appendf(kept, "\n[%d bytes left out]\n", dropped)
	}
	return append(kept, c.tail...)
}

// saysOutOfMemory reports whether a process that failed blames a refusal of memory.
// Nothing else tells of one that was too large ever to show in a measurement.
func saysOutOfMemory(stderr []byte) bool {
	stderr = bytes.ToLower(stderr)
	return slices.ContainsFunc([]string{"out of memory", "cannot allocate memory", "std::bad_alloc", "memory allocation of", "memoryerror"},
		func(words string) bool { return bytes.Contains(stderr, []byte(words)) })
}
