package gcpace

import (
	"runtime"
	"runtime/metrics"
	"testing"
)

func read(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestALargeBufferEarnsNoGarbage(t *testing.T) {
	const size, percent = 256 << 20, "/gc/gogc:percent"
	Enable()
	before, buffer := read(percent), Alloc(size)
	for read(percent) == before {
		runtime.GC()
	}
	if goal := read("/gc/heap/goal:bytes"); goal > size*12/10 {
		t.Errorf("the heap may grow to %d MiB", goal>>20)
	}
	runtime.KeepAlive(buffer)
	for read(percent) != before { // a small heap has the program's own percent again
		runtime.GC()
	}
}
