package tsmux

import "time"

// So many foreign packets on one of our PIDs are more than a transmission error.
const strayPacketLimit = 3

// role is what an insertion does with the input's packets of a PID.
type role uint8

const (
	rolePass    role = iota
	roleNull         // free to replace
	roleWatch        // read, and passed on
	rolePMT          // read, and rewritten in place
	roleRetired      // read, and free to replace
	roleOurs         // not expected in the input
)

// insertion edits a multiplex packet by packet. Nothing makes it fail.
type insertion struct {
	host       *Host
	components []Component
	schedule   *schedule
	needed     int64 // bit/s
	budget     nullBudget
	ait        *aitEditor // nil if no AIT is added
	warn       func(format string, args ...any)

	roles  [pidCount]role
	strays [pidCount]uint8
	demux  *Demux
	now    time.Duration

	relay    *pmtRelay
	pmtLayer Layer
	lastPAT  Section
	inputPMT Section
	version  versioner
	// stale is set when the PMT must be rewritten although the input's is the same.
	stale bool
	// announced is set once a PMT that lists the added PIDs is on its way.
	announced bool
}

func (in *insertion) edit(p *Packet, layer Layer, now time.Duration) {
	if in.now = now; now >= in.budget.windowEnd {
		in.budget.closeWindow(now)
	}
	if !intact(p) {
		return
	}
	pid := p.PID()
	switch in.roles[pid] {
	case rolePass:
		in.host.used[pid] = true
	case roleNull:
		in.fill(p, layer)
	case roleWatch:
		in.demux.Feed(p)
	case rolePMT:
		in.demux.Feed(p)
		if in.pmtLayer = layer; !in.relay.refill(p, now) {
			p.SetNull()
			in.fill(p, layer)
		}
	case roleRetired:
		in.demux.Feed(p)
		p.SetNull()
		in.fill(p, layer)
	case roleOurs:
		if in.strays[pid]++; in.strays[pid] == strayPacketLimit {
			in.vacate(pid)
		}
	}
}

// fill puts what is most urgent in place of the null packet p.
func (in *insertion) fill(p *Packet, layer Layer) {
	if in.host.Layer != 0 && layer != in.host.Layer {
		return
	}
	allowed, drought := in.budget.offer(in.now)
	if drought {
		in.schedule.forgive(in.now)
	}
	// Layers are delayed differently, so the packets of one PID keep to one layer.
	if in.relay.pending() && (in.host.Layer == 0 || layer == in.pmtLayer) {
		in.relay.packer.Pack(p, in.now)
	} else if in.announced {
		if l := in.schedule.fill(p, in.now, !allowed); l != nil && l.table == nil {
			in.budget.spend()
		}
	}
}

func (in *insertion) takeSection(pid PID, section Section) {
	switch {
	case pid == PIDPAT:
		in.takePAT(section)
	case in.roles[pid] != rolePMT:
		if in.ait != nil && pid == in.ait.taken {
			in.ait.upstream.add(section, in.now)
		}
	case section.TableID() != TablePMT || section.Extension() != in.host.PMT.Program:
		in.relay.push(section)
	case section.Current():
		in.takePMT(section)
	}
}
