package dve

import (
	"runtime/debug"
	"runtime/metrics"
)

// engineSlack is what an engine may grow by for its own needs. It may also double, with garbage.
const engineSlack = 8 << 20

// goHeap measures what a guest makes the engine hold outside its linear memory: tables and the call stack.
type goHeap struct {
	settled int64 // with the modules loaded, and no garbage
	samples [2]metrics.Sample
}

func (h *goHeap) size() int64 {
	h.samples[0].Name, h.samples[1].Name = "/memory/classes/total:bytes", "/memory/classes/heap/released:bytes"
	metrics.Read(h.samples[:])
	return int64(h.samples[0].Value.Uint64() - h.samples[1].Value.Uint64())
}

func (h *goHeap) settle() {
	debug.FreeOSMemory()
	h.settled = h.size()
}

// takeExcess returns what the last task has added, and frees it, so that the next is not blamed.
func (h *goHeap) takeExcess() int64 {
	excess := h.size() - 2*h.settled - engineSlack
	if excess <= 0 {
		return 0
	}
	debug.FreeOSMemory()
	return excess
}
