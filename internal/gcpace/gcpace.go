// Package gcpace keeps large images from doubling a station's memory. Go lets garbage
// grow to the size of the live heap before it collects, though bytes without pointers add
// nothing to the cost of a collection. From the first such buffer on, this package
// lets garbage grow only in proportion to what the collector has to scan.
package gcpace

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	large     = 16 << 20
	largeRead = 4 << 20 // a whole piece of an image

	// Garbage may always reach this size, and this fraction of the live heap.
	minGarbage   = 16 << 20
	liveFraction = 20

	// releaseDelay lets a buffer's last readers finish.
	releaseDelay = time.Second
)

// These are global because the collector is.
var (
	enabled atomic.Bool
	started sync.Once
)

// Enable allows this package to change the process's GC percent.
func Enable() { enabled.Store(true) }

// Alloc returns a buffer that is to live long.
func Alloc(size int) []byte {
	if size < large || !enabled.Load() {
		return make([]byte, size)
	}
	debug.FreeOSMemory() // a buffer that this one replaces must not add to the peak
	started.Do(func() { adjust(percents{}) })
	return make([]byte, size)
}

// Reading says that a blob is about to be read from an embedded JetStream. Its read buffers
// count as live for two more collections, so a run of large blobs would double the heap with each.
func Reading(size int64) {
	if size >= largeRead && enabled.Load() {
		started.Do(func() { adjust(percents{}) })
	}
}

// Released says that a buffer is no longer in use. An idle process would keep it for minutes.
func Released(size int) {
	if size >= large && enabled.Load() {
		time.AfterFunc(releaseDelay, debug.FreeOSMemory)
	}
}

// percents are the program's own GC percent, and the one that was last set here.
type percents struct{ base, set int }

// adjust sets the GC percent from the last collection, and runs again after the next.
func adjust(p percents) {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	if current := int(samples[0].Value.Uint64()); current != p.set {
		p.base = current
	}
	p.set = p.base
	if p.base > 0 {
		live, scanned := max(samples[1].Value.Uint64(), 1), samples[2].Value.Uint64()
		garbage := max(scanned*uint64(p.base)/100, live/liveFraction, minGarbage)
		p.set = int(min(100*garbage/live, uint64(p.base)))
	}
	debug.SetGCPercent(p.set)
	runtime.AddCleanup(new(*byte), adjust, p)
}
