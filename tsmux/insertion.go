package tsmux

import (
	"slices"
	"time"
)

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
//   - Only null packets, the PIDs of edited PMTs and replaced AITs are overwritten.
//   - Nothing is inserted on a PID until a PMT that announces it has been queued.
//   - A program that was edited once stays so, since its versions and continuity
//     counters are no longer the input's.
type insertion struct {
	input     *survey
	versions  *TableVersions
	programs  []*programEditor
	relays    []*pmtRelay
	scheduler *scheduler
	budget    nullBudget
	layer     Layer
	// moved maps a PID that was asked for, and that the input then took, to the one in use.
	moved map[PID]PID
	warn  func(format string, args ...any)

	roles      [pidCount]role
	collisions [pidCount]uint8
	demux      *Demux
	now        time.Duration
}

func newInsertion(input *survey, versions *TableVersions, warn func(string, ...any)) *insertion {
	in := &insertion{input: input, versions: versions, scheduler: newScheduler(insertBacklog), moved: map[PID]PID{}, warn: warn}
	in.demux = NewDemux(in.handleSection)
	in.budget.warn = warn
	return in
}

// editFrame edits the packet p inside frame, and keeps a trailer's parity valid.
func (in *insertion) editFrame(p *Packet, frame []byte, now time.Duration) {
	if len(frame) != sizeWithTrailer {
		in.edit(p, 0, now)
		return
	}
	original := [sizeWithTrailer]byte(frame)
	in.edit(p, layerOf(frame), now)
	updateTrailer(frame, &original)
}

func (in *insertion) edit(p *Packet, layer Layer, now time.Duration) {
	in.now = now
	if now >= in.budget.windowEnd {
		in.budget.closeWindow(now)
		in.input.age()
	}
	in.input.packets++
	if !intact(p) {
		return
	}
	pid := p.PID()
	switch in.roles[pid] {
	case rolePass:
		in.input.used[pid] = true
	case roleNull:
		in.input.nulls[layer]++
		in.fill(p, layer)
	case roleRead:
		in.input.layers[pid] = layer
		in.demux.Feed(p)
	case rolePMT:
		in.editPMT(p, layer)
	case roleDropped:
		in.demux.Feed(p)
		p.SetNull()
		in.fill(p, layer)
	case roleInserted:
		in.collisions[pid]++
		if in.collisions[pid] == collisionLimit {
			in.moveOffPID(pid)
			in.assignRoles()
		}
	}
}

func (in *insertion) editPMT(p *Packet, layer Layer) {
	relay := in.relay(p.PID())
	relay.layer = layer
	if !relay.started && p.UnitStart() {
		relay.started, relay.packer.counter = true, p.Counter()
	}
	in.demux.Feed(p)
	if !relay.started {
		return
	}
	used := relay.refill(p, in.now)
	if !used {
		p.SetNull()
		in.fill(p, layer)
	}
}

// fill puts what is most urgent in place of the null packet p.
func (in *insertion) fill(p *Packet, layer Layer) {
	if in.layer != 0 && layer != in.layer {
		return
	}
	allowed, longGap := in.budget.offer(in.now)
	if longGap {
		in.scheduler.dropBacklog(in.now)
	}
	for _, relay := range in.relays {
		// Layers are delayed differently, so the packets of one PID keep to one layer.
		if relay.pending() && (in.layer == 0 || layer == relay.layer) {
			relay.packer.Pack(p, in.now)
			return
		}
	}
	sender := in.scheduler.fill(p, in.now, !allowed)
	if sender != nil && !sender.goesFirst() {
		in.budget.spend()
	}
}

func (in *insertion) handleSection(pid PID, section Section) {
	changes := in.input.changes
	in.input.handleSection(pid, section, in.now)
	if in.input.changes != changes {
		in.follow()
	}
	relay := in.relay(pid)
	if relay == nil || !relay.started {
		return
	}
	program := in.program(section.Extension())
	if section.TableID() != TablePMT || program == nil {
		relay.push(section)
	} else if section.Current() {
		in.handlePMT(program, relay, section)
	}
}

func (in *insertion) relay(pid PID) *pmtRelay {
	for _, relay := range in.relays {
		if relay.packer.pid == pid {
			return relay
		}
	}
	return nil
}

func (in *insertion) program(number uint16) *programEditor {
	at := slices.IndexFunc(in.programs, func(e *programEditor) bool { return e.number == number })
	if at < 0 {
		return nil
	}
	return in.programs[at]
}

// nextCounter returns the continuity counter with which the input would go on.
func (in *insertion) nextCounter(pid PID) uint8 {
	for _, demux := range []*Demux{in.demux, in.input.demux} {
		if a := demux.pids[pid]; a != nil {
			return a.counter + 1
		}
	}
	return 0
}
