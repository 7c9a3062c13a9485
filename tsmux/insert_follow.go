package tsmux

import (
	"bytes"
	"slices"
)

// handlePAT follows the program's PMT to another PID.
func (in *insertion) handlePAT(section Section) {
	if !section.Current() || bytes.Equal(section, in.lastPAT) {
		return
	}
	in.lastPAT = append(in.lastPAT[:0], section...)
	pat, err := ParsePAT(section)
	if err != nil {
		return
	}
	at := slices.IndexFunc(pat.Programs, func(p Program) bool { return p.Number == in.host.PMT.Program })
	if at < 0 {
		if section.Header().Last == 0 {
			in.warn("program %d has left the PAT, so nothing is inserted until it is back", in.host.PMT.Program)
			in.announced, in.relay.rewritten, in.stale = false, nil, true
		}
		return
	}
	if old, pid := in.relay.packer.pid, pat.Programs[at].PID; pid != old && pid != PIDPAT && pid != PIDNull {
		in.moveOffPID(pid)
		in.roles[old], in.roles[pid], in.host.used[pid] = rolePass, rolePMT, true
		in.relay, in.stale = newPMTRelay(pid), true
	}
}

func (in *insertion) handlePMT(section Section) {
	if in.ait != nil {
		aitChanged := in.ait.refresh(in.now)
		in.stale = in.stale || aitChanged
	}
	changed := in.stale || !bytes.Equal(section, in.inputPMT)
	if changed {
		in.inputPMT = append(in.inputPMT[:0], section...)
		rewritten, err := in.rewrite(section)
		if err != nil {
			in.warn("the PMT goes out as it came, and nothing is inserted: %v", err)
			rewritten = slices.Clone(section)
			if in.version.last != nil && rewritten.Version() == in.version.version {
				// Receivers would take it for the PMT that they already hold.
				rewritten = withNextVersion(rewritten)
			}
			in.version.last, in.version.version = []Section{rewritten}, rewritten.Version()
		}
		if !in.announced {
			in.scheduler.dropBacklog(in.now)
		}
		in.relay.rewritten, in.announced, in.stale = rewritten, err == nil, false
	}
	if changed || !in.relay.early {
		in.relay.push(in.relay.rewritten)
	}
	in.relay.early = false
}

func (in *insertion) rewrite(section Section) (Section, error) {
	pmt, err := ParsePMT(section)
	if err != nil {
		return nil, err
	}
	in.resolveConflicts(pmt)
	pmt.Components = in.joinComponents(pmt.Components)
	sections, err := in.version.encode(pmt.Version, func(version uint8) ([]Section, error) {
		pmt.Version = version
		return pmt.Sections()
	})
	if err != nil {
		return nil, err
	}
	return sections[0], nil
}

func withNextVersion(s Section) Section {
	h := s.Header()
	h.Version++
	return AppendSection(nil, h, s.Body()[:min(len(s.Body()), MaxSectionSize-SectionOverhead)])
}

// resolveConflicts moves inserted streams off the PIDs that a changed PMT now uses, and warns
// of component tags and carousel ids that collide.
func (in *insertion) resolveConflicts(pmt PMT) {
	in.host.used.addProgram(pmt)
	in.moveOffPID(pmt.PCRPID)
	for _, c := range pmt.Components {
		if in.roles[c.PID] == roleDropped && c.Type != StreamTypeAIT {
			// The input now uses the AIT's PID for something else.
			in.roles[c.PID] = rolePass
			if in.ait.replacedPID == c.PID {
				in.ait.replacedPID, in.ait.built = PIDNull, nil
			}
		}
		if in.roles[c.PID] != roleDropped {
			in.moveOffPID(c.PID)
		}
	}
	for _, c := range in.components {
		if tag, tagged := c.Tag(); tagged && c.Type != StreamTypeAIT && usesTag(pmt, tag) {
			in.warn("the program now uses component tag %d too: restart the insertion to pick another", tag)
		}
		if id, ok := c.carouselID(); ok && pmt.hasCarousel(id) {
			in.warn("the program now has another carousel with id %d, and receivers may confuse the two", id)
		}
	}
}

// moveOffPID moves whatever is inserted on a PID to a free one.
func (in *insertion) moveOffPID(pid PID) {
	l := in.scheduler.stream(pid)
	if l == nil {
		return
	}
	in.host.used[pid] = true
	free := in.host.FreePID(pid)
	if free == PIDNull {
		return
	}
	in.warn("the input has begun to use PID %v, so the inserted stream moves to %v", pid, free)
	in.roles[pid], in.roles[free], l.packer.pid = rolePass, roleInserted, free
	for i, c := range in.components {
		if c.PID == pid {
			in.components[i].PID = free
		}
	}
	in.stale, in.announced = true, false
}

// joinComponents returns the program's components followed by the added ones.
func (in *insertion) joinComponents(existing []Component) (joined []Component) {
	if in.ait == nil {
		return slices.Concat(existing, in.components)
	}
	added := slices.Clone(in.components)
	at := slices.IndexFunc(added, func(c Component) bool { return c.PID == in.ait.stream.packer.pid })
	ours, placed := added[at], false
	for _, c := range existing {
		switch {
		case c.PID == in.ait.replacedPID && !placed:
			joined, placed = append(joined, in.ait.describe(c, ours)), true
		case in.ait.policy == AITReplace && (signalsAIT(c) || in.roles[c.PID] == roleDropped):
			in.dropAIT(c.PID)
		default:
			joined = append(joined, c)
		}
	}
	added[at] = in.ait.describe(ours, ours)
	if placed {
		added = slices.Delete(added, at, at+1)
	}
	return append(joined, added...)
}

// dropAIT drops the packets of an input AIT, unless another program needs them.
func (in *insertion) dropAIT(pid PID) {
	if in.roles[pid] != rolePass || pid == in.host.PMT.PCRPID {
		return
	}
	in.roles[pid] = roleDropped
	if in.host.shared[pid] {
		in.roles[pid] = roleRead
	}
}
