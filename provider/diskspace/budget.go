// Package diskspace keeps a station from filling its storage, and able to delete when
// something else has.
//
// It is not a stable API, and may change in any release.
package diskspace

import (
	"fmt"
	"sync"
	"time"

	"github.com/oddci/oddci/internal/diskusage"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/provider"
)

// Advice is the next step on a full disk.
const Advice = "delete jobs, or have the operator make room"

// Unlimited is the room of a disk that does not tell.
const Unlimited = 1 << 62

const (
	// An eighth of the disk, within these bounds, stays free for small writes and results under way.
	minMargin, maxMargin = 4 << 20, 128 << 20

	// Full is asked for each message of a box.
	measureEvery = 10 * time.Millisecond
)

// Budget says what still fits in a station's scratch directory and in its JetStream
// store. It is safe for concurrent use.
type Budget struct {
	dir      string
	embedded bool // the store is in dir too

	mu             sync.Mutex
	reserve        reserve
	scratch, store int64 // bytes of room, beyond the margin and the reserve
	measured       time.Time
	promised       int64 // bytes of uploads that are spooled, and not yet stored
}

// New returns the budget of a state directory. A store that is not embedded counts as
// unlimited until [Budget.Report].
func New(dir string, embedded bool) *Budget {
	return &Budget{dir: dir, embedded: embedded, reserve: findReserve(dir), store: Unlimited}
}

// Room returns how much of the free bytes of a disk of that size may be filled.
func Room(free, size int64) int64 { return free - min(max(size/8, minMargin), maxMargin) }

// Report takes the [Room] of the fullest outside server.
func (b *Budget) Report(room int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.store = room
}

// measure also makes the reserve as soon as it fits. The caller holds the lock.
func (b *Budget) measure() {
	b.measured, b.scratch = time.Now(), Unlimited
	if free, size, err := diskusage.Of(b.dir); err == nil && size > 0 {
		b.scratch = Room(free, size)
	}
	if b.embedded {
		b.scratch = b.reserve.takeFrom(b.scratch)
		b.store = b.scratch
	}
}

// Release gives up the reserve, until there is room for it again.
func (b *Budget) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.reserve.release()
}

// ReleaseIfFull is for just before a write. Any sooner, whatever fills the disk would take that room too.
func (b *Budget) ReleaseIfFull() {
	if free, size, err := diskusage.Of(b.dir); err == nil && size > 0 && free < nearlyFull {
		b.Release()
	}
}

// Full reports whether results have to wait.
func (b *Budget) Full() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.measured) > measureEvery {
		b.measure()
	}
	return b.store < 0
}

// Check returns [provider.ErrNoSpace] if the store is full, or so many bytes of scratch files do not fit.
func (b *Budget) Check(scratch int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.measure()
	room := b.scratch
	if b.embedded {
		room -= b.promised
	}
	switch {
	case b.store < 0 || room < 0:
		return fmt.Errorf("%w: %s", provider.ErrNoSpace, Advice)
	case scratch > room:
		return fmt.Errorf("%w: this needs %s while it runs, and there is room for %s: %s", provider.ErrNoSpace, spell(scratch), spell(room), Advice)
	}
	return nil
}

func spell(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
