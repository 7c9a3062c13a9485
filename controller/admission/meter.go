package admission

import (
	"maps"
	"math"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/tokenbucket"
)

// A box may send 100 heartbeats and stray messages a second, and 5,000 at once,
// as when a stalled link clears. Every 4 KiB counts as one more.
const (
	messageEvery    = 10 * time.Millisecond
	messageBurst    = 5000
	bytesPerMessage = 4 << 10

	floodPenalty = time.Minute
	// A box that goes on sending although it is shut out is disconnected again, this often.
	disconnectEvery = 2 * time.Second
)

// meter shuts out boxes that send too much.
type meter struct {
	messages, disconnects *tokenbucket.Buckets[box.ID]

	mu        sync.Mutex
	shutUntil map[box.ID]time.Time
	sweepAt   time.Time
}

func newMeter() *meter {
	return &meter{
		messages:    tokenbucket.New[box.ID](messageBurst, messageEvery, math.MaxInt),
		disconnects: tokenbucket.New[box.ID](1, disconnectEvery, math.MaxInt),
		shutUntil:   map[box.ID]time.Time{},
	}
}

// charge reports whether the box is to be disconnected now.
func (m *meter) charge(now time.Time, id box.ID, bytes int, refused bool) bool {
	if m.messages.Take(now, id, 1+bytes/bytesPerMessage) > 0 {
		m.shutOut(now, id)
	}
	if !refused && !m.shut(now, id) {
		return false
	}
	return m.disconnects.Take(now, id, 1) == 0
}

func (m *meter) shutOut(now time.Time, id box.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.After(m.sweepAt) {
		maps.DeleteFunc(m.shutUntil, func(_ box.ID, until time.Time) bool { return until.Before(now) })
		m.sweepAt = now.Add(floodPenalty)
	}
	m.shutUntil[id] = now.Add(floodPenalty)
}

func (m *meter) shut(now time.Time, id box.ID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return now.Before(m.shutUntil[id])
}
