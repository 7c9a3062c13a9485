// Package diskspace keeps a station from filling its disk, and able to delete when
// something else has.
package diskspace

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/provider"
)

const (
	// An eighth of the disk, within these bounds, stays free for small writes and results under way.
	minMargin, maxMargin = 4 << 20, 128 << 20

	// The reserve is a file that is given up when the disk is full. JetStream needs room
	// to delete: it writes tombstones, and copies what is left of a block of 8 MiB.
	reserveFile = "reserve"
	reserveSize = 8 << 20
	nearlyFull  = 1 << 20
	retryAfter  = 5 * time.Second

	// Full is asked for each message of a box.
	measureEvery = 10 * time.Millisecond
)

// Budget says what still fits in a state directory. It is safe for concurrent use.
type Budget struct {
	dir    string
	stores bool

	mu       sync.Mutex
	reserved bool
	promised int64 // bytes of uploads that are spooled, and not yet stored
	room     int64 // beyond the margin and the reserve
	measured time.Time
	failed   time.Time // when the reserve last could not be written
}

// New returns the budget of a directory that holds JetStream's store or, without
// stores, only temporary files.
func New(dir string, stores bool) *Budget {
	info, err := os.Stat(filepath.Join(dir, reserveFile))
	return &Budget{dir: dir, stores: stores, reserved: err == nil && info.Size() == reserveSize}
}

// measure also makes the reserve as soon as it fits. The caller holds the lock.
func (b *Budget) measure() {
	b.measured = time.Now()
	free, size, err := usage(b.dir)
	if err != nil || size == 0 { // a file system that does not tell refuses by itself
		b.room = 1 << 62
		return
	}
	b.room = free - min(max(size/8, minMargin), maxMargin)
	if b.stores && !b.reserved {
		if b.room -= reserveSize; b.room >= 0 && time.Since(b.failed) > retryAfter {
			b.reserved = b.writeReserve()
		}
		if !b.reserved { // also under a quota, which the free space does not show
			b.room = min(b.room, -1)
		}
	}
}

func (b *Budget) writeReserve() (written bool) {
	content, path := make([]byte, reserveSize), filepath.Join(b.dir, reserveFile)
	rand.Read(content) // zeros take no room where files are compressed
	if os.WriteFile(path, content, 0o600) != nil {
		_ = os.Remove(path)
		b.failed = time.Now()
		return false
	}
	return true
}

// Release gives up the reserve, until there is room for it again.
func (b *Budget) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reserved && os.RemoveAll(filepath.Join(b.dir, reserveFile)) == nil {
		b.reserved, b.measured = false, time.Time{}
	}
}

// ReleaseIfFull is for just before a write. Any sooner, whatever fills the disk would take that room too.
func (b *Budget) ReleaseIfFull() {
	if free, size, err := usage(b.dir); err == nil && size > 0 && free < nearlyFull {
		b.Release()
	}
}

// Full reports whether results have to wait.
func (b *Budget) Full() bool {
	if !b.stores {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.measured) > measureEvery {
		b.measure()
	}
	return b.room < 0
}

// Check returns [provider.ErrNoSpace] unless so many more bytes fit.
func (b *Budget) Check(bytes int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.measure()
	if room := b.room - b.promised; bytes > room {
		if room <= 0 {
			return fmt.Errorf("%w: %s", provider.ErrNoSpace, Advice)
		}
		return fmt.Errorf("%w: this needs %s and there is room for %s: %s", provider.ErrNoSpace, humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(room)), Advice)
	}
	return nil
}

// Advice is the next step on a full disk.
const Advice = "delete jobs, or have the operator make room"

// Upload counts content against the budget as it arrives, until Close. The size is -1 if
// it is not known. An upload is spooled and then stored, so it needs its size twice.
func (b *Budget) Upload(content io.Reader, size int64) (io.ReadCloser, error) {
	if size = max(size, 0); b.stores {
		size *= 2
	}
	return &upload{budget: b, content: content}, b.Check(size)
}

// upload promises no room for bytes that have not come, or a client that stalls could hold it all.
type upload struct {
	budget   *Budget
	content  io.Reader
	read     int64
	promised int64
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	b := u.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if u.read += int64(n); b.stores {
		u.promise(u.read)
	}
	if b.measure(); int64(n) > b.room-b.promised {
		u.promise(0) // at once, so that other uploads can go on
		return 0, fmt.Errorf("%w: there was room for only %s of this upload: %s", provider.ErrNoSpace, humanize.IBytes(uint64(u.read-int64(n))), Advice)
	}
	return n, err
}

func (u *upload) promise(bytes int64) {
	u.budget.promised += bytes - u.promised
	u.promised = bytes
}

func (u *upload) Close() error {
	u.budget.mu.Lock()
	defer u.budget.mu.Unlock()
	u.promise(0)
	return nil
}
