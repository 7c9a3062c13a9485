package carousel

import (
	"cmp"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

const maxMeteredModules = 1 << 16

// rhythm measures, in packets, the gaps between the repetitions of a section.
type rhythm struct {
	first, last  int64
	shortest     int64
	longestClean int64 // among those in which no packet was lost
}

func (r *rhythm) beat(now, lastFault int64) {
	if gap := now - r.last; r.last > 0 {
		r.shortest = min(cmp.Or(r.shortest, gap), gap)
		if lastFault <= r.last {
			r.longestClean = max(r.longestClean, gap)
		}
	}
	r.first, r.last = cmp.Or(r.first, now), now
}

// period leaves out gaps that loss may have doubled.
func (r *rhythm) period() int64 { return cmp.Or(r.longestClean, r.shortest) }

// moduleMeter times a module by one of its blocks.
type moduleMeter struct {
	rhythm
	version uint8
	block   uint16
	bytes   int64
}

// meter times the messages of one PID.
type meter struct {
	start, end int64
	lastFault  int64
	bytes      int64 // of blocks
	dsi        rhythm
	diis       map[uint16]*rhythm
	modules    map[subject]*moduleMeter
}

func newMeter(now int64) *meter {
	return &meter{start: now - 1, diis: map[uint16]*rhythm{}, modules: map[subject]*moduleMeter{}}
}

func (m *meter) take(now int64, message dsmcc.Message) {
	m.end = now
	switch message.Type {
	case dsmcc.MessageDSI:
		m.dsi.beat(now, m.lastFault)
	case dsmcc.MessageDII:
		id := dsmcc.Transaction(message.ID).Identification()
		if m.diis[id] == nil {
			m.diis[id] = &rhythm{}
		}
		m.diis[id].beat(now, m.lastFault)
	case dsmcc.MessageBlock:
		if block, err := message.Block(); err == nil {
			m.takeBlock(now, block)
		}
	}
}

func (m *meter) takeBlock(now int64, block dsmcc.Block) {
	of := subject{download: block.Download, module: block.Module}
	module := m.modules[of]
	if module == nil && len(m.modules) >= maxMeteredModules {
		return
	}
	if module == nil {
		module = &moduleMeter{version: block.Version, block: block.Number}
		m.modules[of] = module
	}
	if module.version != block.Version {
		module.version, module.block, module.last = block.Version, block.Number, 0
	}
	if module.block == block.Number {
		module.beat(now, m.lastFault)
	}
	module.bytes += int64(len(block.Data))
	m.bytes += int64(len(block.Data))
}

func (m *meter) signallingPeriod() int64 {
	period := m.dsi.period()
	for _, dii := range m.diis {
		period = max(period, dii.period())
	}
	return period
}

// period returns the packets between a module's repetitions. total is the size
// of all modules on the PID.
func (m *meter) period(module Module, total int64) float64 {
	measured := m.modules[subject{download: module.Download, module: module.ID}]
	if measured == nil || measured.bytes == 0 {
		return 0
	}
	if period := measured.period(); period > 0 {
		return float64(period)
	}
	// It did not repeat: assume that all modules take turns, unless the stream has shown it to be slower.
	evenTurns := float64(m.end-m.start) * float64(total) / float64(m.bytes)
	return max(evenTurns, float64(measured.first-m.start), float64(m.end-measured.last))
}
