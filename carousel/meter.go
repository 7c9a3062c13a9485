package carousel

import (
	"cmp"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

const maxMeteredModules = 1 << 16

// intervalMeter measures the intervals, in packets, between the repetitions of a section.
type intervalMeter struct {
	first, last  int64
	shortest     int64
	longestClean int64 // among those in which no packet was lost
}

func (r *intervalMeter) observe(now, lastFault int64) {
	if gap := now - r.last; r.last > 0 {
		r.shortest = min(cmp.Or(r.shortest, gap), gap)
		if lastFault <= r.last {
			r.longestClean = max(r.longestClean, gap)
		}
	}
	r.first, r.last = cmp.Or(r.first, now), now
}

// period prefers intervals without packet loss, since a lost repetition doubles one.
func (r *intervalMeter) period() int64 { return cmp.Or(r.longestClean, r.shortest) }

// moduleMeter times a module by one of its blocks.
type moduleMeter struct {
	intervalMeter
	version uint8
	block   uint16
	bytes   int64
}

// pidMeter times the messages of one PID.
type pidMeter struct {
	start, end int64
	lastFault  int64
	bytes      int64 // of blocks
	dsi        intervalMeter
	diis       map[uint16]*intervalMeter
	modules    map[blockKey]*moduleMeter
}

func newMeter(now int64) *pidMeter {
	return &pidMeter{start: now - 1, diis: map[uint16]*intervalMeter{}, modules: map[blockKey]*moduleMeter{}}
}

func (m *pidMeter) handle(now int64, message dsmcc.Message) {
	m.end = now
	switch message.Type {
	case dsmcc.MessageDSI:
		m.dsi.observe(now, m.lastFault)
	case dsmcc.MessageDII:
		id := dsmcc.Transaction(message.ID).Identification()
		if m.diis[id] == nil {
			m.diis[id] = &intervalMeter{}
		}
		m.diis[id].observe(now, m.lastFault)
	case dsmcc.MessageBlock:
		if block, err := message.Block(); err == nil {
			m.handleBlock(now, block)
		}
	}
}

func (m *pidMeter) handleBlock(now int64, block dsmcc.Block) {
	key := blockKey{download: block.Download, module: block.Module}
	module := m.modules[key]
	if module == nil && len(m.modules) >= maxMeteredModules {
		return
	}
	if module == nil {
		module = &moduleMeter{version: block.Version, block: block.Number}
		m.modules[key] = module
	}
	if module.version != block.Version {
		module.version, module.block, module.last = block.Version, block.Number, 0
	}
	if module.block == block.Number {
		module.observe(now, m.lastFault)
	}
	module.bytes += int64(len(block.Data))
	m.bytes += int64(len(block.Data))
}

func (m *pidMeter) signallingPeriod() int64 {
	period := m.dsi.period()
	for _, dii := range m.diis {
		period = max(period, dii.period())
	}
	return period
}

// period returns the packets between a module's repetitions. total is the size
// of all modules on the PID.
func (m *pidMeter) period(module Module, total int64) float64 {
	measured := m.modules[blockKey{download: module.Download, module: module.ID}]
	if measured == nil || measured.bytes == 0 {
		return 0
	}
	if period := measured.period(); period > 0 {
		return float64(period)
	}
	// The module did not repeat. Assume round robin, unless it was absent for longer than that.
	roundRobin := float64(m.end-m.start) * float64(total) / float64(m.bytes)
	return max(roundRobin, float64(measured.first-m.start), float64(m.end-measured.last))
}
