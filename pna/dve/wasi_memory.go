package dve

import (
	"math"

	"github.com/tetratelabs/wazero/experimental"
)

const (
	// maxLinearMemory is a page short of 4 GiB, which wazero's machine code would
	// read as no memory at all, or half of what a 32-bit process can address.
	maxLinearMemory = min(1<<32-1<<16, math.MaxInt/2+1)
	// maxWiped is the most memory that is quicker to wipe than to map anew.
	maxWiped = 16 << 20
)

// linearMemory is a guest's memory: address space for the task's whole limit, so
// that growing copies nothing, and all zero at the start of each task.
type linearMemory struct {
	region   []byte
	limit    int
	used     int
	resident int // what earlier tasks have touched
	refused  bool
}

func (m *linearMemory) begin(limit int64) {
	m.limit, m.used, m.refused = int(min(limit, maxLinearMemory)), 0, false
	if len(m.region) < m.limit || m.resident > m.limit {
		unmapRegion(m.region)
		m.region, m.resident = nil, 0
		// A small box may not promise so much. The task then gets what there is.
		for size := m.limit; m.region == nil && size > 0; size /= 2 {
			m.region = mapRegion(size)
		}
	}
}

func (m *linearMemory) end() (peak int64, refused bool) {
	if m.used > maxWiped && unmapRegion(m.region) {
		m.region = nil
	} else {
		clear(m.region[:m.used])
		m.resident = max(m.resident, m.used)
	}
	return int64(m.used), m.refused
}

// Allocate implements [experimental.MemoryAllocator]. A module has one memory.
func (m *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate implements [experimental.LinearMemory].
func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > uint64(min(m.limit, len(m.region))) {
		m.refused = true
		return nil
	}
	m.used = max(m.used, int(size))
	return m.region[:size:size]
}

// Free implements [experimental.LinearMemory]. The work is left to end.
func (m *linearMemory) Free() {}
