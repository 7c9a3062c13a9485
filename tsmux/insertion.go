package tsmux

import "time"

// This many input packets on an inserted PID mean that the input uses it. Fewer may be bit errors.
const collisionLimit = 3

// role is what an insertion does with the input's packets of a PID.
type role uint8

const (
	rolePass     role = iota
	roleNull          // free to replace
	roleRead          // read, and passed on
	rolePMT           // read, and rewritten in place
	roleDropped       // read, and free to replace
	roleInserted      // not expected in the input
)

// insertion edits a multiplex packet by packet, and never fails.
//
// Invariants:
//   - Each input packet yields one output packet, in the same position.
//   - Only null packets, the PMT's PID and a replaced AIT are overwritten.
//   - Nothing is inserted until a PMT that lists it has been queued.
type insertion struct {
	host       *Host
	components []Component
	scheduler  *scheduler
	needed     int64 // bit/s
	budget     nullBudget
	ait        *aitEditor // nil if no AIT is added
	warn       func(format string, args ...any)

	roles      [pidCount]role
	collisions [pidCount]uint8
	demux      *Demux
	now        time.Duration

	relay    *pmtRelay
	pmtLayer Layer
	lastPAT  Section
	inputPMT Section
	version  versioner
	// stale is set when the PMT must be rewritten although the input's is the same.
	stale bool
	// announced is set once a PMT that lists the added PIDs has been queued.
	announced bool
}

func (in *insertion) edit(p *Packet, layer Layer, now time.Duration) {
	in.now = now
	if now >= in.budget.windowEnd {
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
	case roleRead:
		in.demux.Feed(p)
	case rolePMT:
		in.demux.Feed(p)
		in.pmtLayer = layer
		used := in.relay.refill(p, now)
		if !used {
			p.SetNull()
			in.fill(p, layer)
		}
	case roleDropped:
		in.demux.Feed(p)
		p.SetNull()
		in.fill(p, layer)
	case roleInserted:
		in.collisions[pid]++
		if in.collisions[pid] == collisionLimit {
			in.moveOffPID(pid)
		}
	}
}

// fill puts what is most urgent in place of the null packet p.
func (in *insertion) fill(p *Packet, layer Layer) {
	if in.host.Layer != 0 && layer != in.host.Layer {
		return
	}
	allowed, longGap := in.budget.offer(in.now)
	if longGap {
		in.scheduler.dropBacklog(in.now)
	}
	// Layers are delayed differently, so the packets of one PID keep to one layer.
	if in.relay.pending() && (in.host.Layer == 0 || layer == in.pmtLayer) {
		in.relay.packer.Pack(p, in.now)
	} else if in.announced {
		if l := in.scheduler.fill(p, in.now, !allowed); l != nil && l.table == nil {
			in.budget.spend()
		}
	}
}

func (in *insertion) handleSection(pid PID, section Section) {
	switch {
	case pid == PIDPAT:
		in.handlePAT(section)
	case in.roles[pid] != rolePMT:
		if in.ait != nil && pid == in.ait.replacedPID {
			in.ait.input.add(section, in.now)
		}
	case section.TableID() != TablePMT || section.Extension() != in.host.PMT.Program:
		in.relay.push(section)
	case section.Current():
		in.handlePMT(section)
	}
}
