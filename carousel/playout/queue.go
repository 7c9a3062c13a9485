package playout

import (
	"slices"
	"sync"
	"time"

	"github.com/oddci/oddci/tsmux"
)

const (
	minQueueBytes = 64 << 10
	// Stream monitors raise an alarm when a PID in the PMT carries nothing.
	keepAliveInterval = time.Second
)

// stuffingSection is an empty section of the stuffing table, which receivers ignore.
var stuffingSection = tsmux.Section{0x72, 0x70, 0x01, 0xFF}

// sectionQueue hands a feed's sections to the multiplexer. While there are none, it keeps the PID alive.
type sectionQueue struct {
	mutex        sync.Mutex
	sections     []tsmux.Section
	bytes, limit int
	sentAt       time.Duration
}

func (q *sectionQueue) setLimit(bytes int) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.limit = bytes
}

// push drops the oldest sections beyond the limit, which the carousel repeats anyway. It
// returns how many, once the queue is being read.
func (q *sectionQueue) push(section tsmux.Section) (dropped int64) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.sections, q.bytes = append(q.sections, slices.Clone(section)), q.bytes+len(section)
	for q.bytes > max(q.limit, minQueueBytes) {
		q.pop()
		dropped++
	}
	if q.sentAt == 0 {
		return 0
	}
	return dropped
}

func (q *sectionQueue) pop() tsmux.Section {
	section := q.sections[0]
	q.sections[0] = nil
	q.sections, q.bytes = q.sections[1:], q.bytes-len(section)
	return section
}

func (q *sectionQueue) NextSection(now time.Duration) tsmux.Section {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	// What came before the feed went on air would only delay all that follows.
	for q.sentAt == 0 && len(q.sections) > 1 {
		q.pop()
	}
	switch {
	case len(q.sections) > 0:
		q.sentAt = max(now, 1)
		return q.pop()
	case now-q.sentAt >= keepAliveInterval:
		q.sentAt = now
		return stuffingSection
	}
	return nil
}
