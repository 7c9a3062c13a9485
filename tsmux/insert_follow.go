package tsmux

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
)

// follow adapts to the input's PAT and PMTs, and to a new set of programs to edit.
func (in *insertion) follow() {
	for _, e := range in.programs {
		pid, listed := in.input.pmtPIDs[e.number]
		if !listed && e.problem == nil && len(e.components) > 0 {
			e.problem = fmt.Errorf("program %d has left the PAT, so nothing is inserted until it is back", e.number)
			in.warn("%v", e.problem)
		}
		if !listed {
			e.announced, e.stale = nil, true
			continue
		}
		if in.relay(pid) == nil && pid != PIDPAT && pid != PIDNull {
			in.relays = append(in.relays, newPMTRelay(pid))
		}
		e.matchAITs(in.input.host(e.number, e.policy))
	}
	pmtPIDs := slices.Collect(maps.Values(in.input.pmtPIDs))
	in.relays = slices.DeleteFunc(in.relays, func(r *pmtRelay) bool { return !slices.Contains(pmtPIDs, r.packer.pid) })
	listed := in.input.listedPIDs(0)
	for _, stream := range in.scheduler.streams {
		if pid := stream.packer.pid; listed[pid] && !drops(in.programs, pid) {
			in.moveOffPID(pid)
		}
	}
	in.assignRoles()
}

func drops(programs []*programEditor, pid PID) bool {
	return slices.ContainsFunc(programs, func(e *programEditor) bool { return slices.Contains(e.dropped, pid) })
}

func (in *insertion) assignRoles() {
	before := in.roles
	clear(in.roles[:])
	for _, pid := range in.input.tablePIDs() {
		in.roles[pid] = roleRead
	}
	for _, stream := range in.scheduler.streams {
		in.roles[stream.packer.pid] = roleInserted
	}
	for _, e := range in.programs {
		for _, pid := range e.dropped {
			in.roles[pid] = roleDropped
			if stream := in.scheduler.stream(pid); stream != nil && before[pid] != roleDropped && before[pid] != roleInserted {
				stream.packer.counter = in.nextCounter(pid)
			}
		}
	}
	for _, relay := range in.relays {
		in.roles[relay.packer.pid] = rolePMT
	}
	in.roles[PIDPAT], in.roles[PIDNull] = roleRead, roleNull
	in.releaseAnnounced()
}

// releaseAnnounced lets the streams send that a PMT on air announces, and holds the others.
func (in *insertion) releaseAnnounced() {
	for _, stream := range in.scheduler.streams {
		announced := slices.ContainsFunc(in.programs, func(e *programEditor) bool { return slices.Contains(e.announced, stream.packer.pid) })
		in.scheduler.hold(stream, !announced, in.now)
	}
}

func (in *insertion) handlePMT(e *programEditor, relay *pmtRelay, section Section) {
	for _, ait := range e.aits {
		aitChanged := ait.refresh(in.input, in.versions, in.now)
		e.stale = e.stale || aitChanged
	}
	previous := e.rewritten
	if e.stale || !bytes.Equal(section, e.inputPMT) {
		e.rewrite(section, in.versions)
		in.releaseAnnounced()
	}
	if !relay.early || !bytes.Equal(previous, e.rewritten) {
		relay.push(e.rewritten)
	}
	relay.early = false
	// With several programs on the PID, the start of a long section does not say whose it is.
	relay.rewritten = e.rewritten
	if in.input.sharesPMTPID(e.number) {
		relay.rewritten = nil
	}
}

// moveOffPID moves what is inserted on a PID to a free one.
func (in *insertion) moveOffPID(pid PID) {
	in.input.used[pid] = true
	host := Host{used: &in.input.used}
	for _, stream := range in.scheduler.streams {
		host.reserved[stream.packer.pid] = true
	}
	free := host.FreePID(pid)
	if free == PIDNull {
		return
	}
	in.warn("the input has begun to use PID %v, so the inserted stream moves to %v", pid, free)
	in.scheduler.move(pid, free)
	asked := pid
	for from, to := range in.moved {
		if to == pid {
			asked = from
		}
	}
	in.moved[asked] = free
	for _, e := range in.programs {
		e.move(pid, free)
	}
}
