package admission

import (
	"maps"
	"sync"
	"time"

	"github.com/oddci/oddci/box"
)

// A box may send 100 heartbeats and stray messages a second, and 5,000 at once,
// as when a stalled link clears. Every 4 KiB counts as one more.
const (
	messageCost  = 10 * time.Millisecond
	bytesPerCost = 4 << 10
	maxDebt      = 5000 * messageCost

	floodPenalty = time.Minute
	// A box that goes on sending although it is shut out is expelled again, this often.
	expelEvery = 2 * time.Second
)

// meter is a leaky bucket for each box that has sent something lately.
type meter struct {
	mu      sync.Mutex
	tabs    map[box.ID]tab
	origin  time.Time
	sweepAt time.Duration
}

// tab's times count from the meter's origin.
type tab struct {
	paidAt   time.Duration // when its messages so far will have leaked away
	shutTill time.Duration
	expelAt  time.Duration // the soonest that it is expelled again
}

// charge reports whether the box is to be expelled now.
func (m *meter) charge(now time.Time, id box.ID, bytes int, banned bool) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tabs == nil {
		m.tabs, m.origin = map[box.ID]tab{}, now
	}
	at := now.Sub(m.origin)
	if at > m.sweepAt {
		m.sweepAt = at + floodPenalty
		maps.DeleteFunc(m.tabs, func(_ box.ID, t tab) bool { return max(t.paidAt, t.shutTill, t.expelAt) < at })
	}
	t := m.tabs[id]
	if t.paidAt = max(t.paidAt, at) + time.Duration(1+bytes/bytesPerCost)*messageCost; t.paidAt > at+maxDebt {
		t.paidAt, t.shutTill = at, at+floodPenalty
	}
	expel := (banned || at < t.shutTill) && at >= t.expelAt
	if expel {
		t.expelAt = at + expelEvery
	}
	m.tabs[id] = t
	return expel
}

func (m *meter) shut(now time.Time, id box.ID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	t, known := m.tabs[id]
	return known && now.Sub(m.origin) < t.shutTill
}

// Admits implements [box.Guard].
func (g *Gate) Admits(id box.ID) bool {
	return !g.Banned(id) && (id.Emulated() || !g.meter.shut(time.Now(), id))
}

// Charge implements [box.Guard]. Emulated boxes are the operator's own, and share
// their connections, so they are not metered.
func (g *Gate) Charge(id box.ID, bytes int) {
	if id.Emulated() {
		return
	}
	banned := g.Banned(id)
	if !g.meter.charge(time.Now(), id, bytes, banned) {
		return
	}
	if g.bouncer.expel(id); !banned {
		g.noise.Warn().Stringer("box", id).Msgf("a box is flooding, and is shut out for %v", floodPenalty)
	}
}
