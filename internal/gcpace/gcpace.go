// Package gcpace keeps large images from doubling a station's memory. Go lets garbage
// grow to the size of the live heap before it collects, though bytes without pointers add
// nothing to the cost of a collection. While such buffers exist, this package lets
// garbage grow only in proportion to what the collector has to scan.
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
	large = 16 << 20

	// Garbage may always reach this size, and this fraction of the live heap.
	minGarbage   = 16 << 20
	liveFraction = 20

	// releaseDelay lets a buffer's last readers finish.
	releaseDelay = time.Second
)

var enabled atomic.Bool

// pacer is global because the collector is.
var pacer struct {
	sync.Mutex
	buffers   int
	watching  bool // adjust runs after the next collection
	base, set int  // the program's own GC percent, and the one set here
}

// Enable allows this package to change the process's GC percent.
func Enable() { enabled.Store(true) }

// Alloc returns a buffer that is to live long.
func Alloc(size int) []byte {
	if size < large || !enabled.Load() {
		return make([]byte, size)
	}
	debug.FreeOSMemory() // a buffer that this one replaces must not add to the peak
	buffer := make([]byte, size)
	runtime.AddCleanup(&buffer[0], count, -1)
	count(+1)
	return buffer
}

// Released says that a buffer is no longer in use. An idle process would keep it for minutes.
func Released(size int) {
	if size >= large && enabled.Load() {
		time.AfterFunc(releaseDelay, debug.FreeOSMemory)
	}
}

func count(change int) {
	pacer.Lock()
	defer pacer.Unlock()
	pacer.buffers += change
	adjust()
}

func collected(struct{}) {
	pacer.Lock()
	defer pacer.Unlock()
	pacer.watching = false
	adjust()
}

// adjust sets the GC percent from the last collection. The caller holds the lock.
func adjust() {
	samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(samples)
	if current := int(samples[0].Value.Uint64()); current != pacer.set {
		pacer.base = current
	}
	pacer.set = pacer.base
	if pacer.buffers > 0 && pacer.base > 0 {
		live, scanned := max(samples[1].Value.Uint64(), 1), samples[2].Value.Uint64()
		garbage := max(scanned*uint64(pacer.base)/100, live/liveFraction, minGarbage)
		pacer.set = int(min(100*garbage/live, uint64(pacer.base)))
	}
	debug.SetGCPercent(pacer.set)
	if pacer.buffers > 0 && !pacer.watching {
		pacer.watching = true
		runtime.AddCleanup(new(*byte), collected, struct{}{})
	}
}
