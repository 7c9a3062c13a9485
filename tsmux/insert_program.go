package tsmux

import (
	"bytes"
	"fmt"
	"slices"
)

// programEditor adds components to one program's PMT.
type programEditor struct {
	number     uint16
	revision   uint8
	policy     AITPolicy
	components []Component
	pids       []PID // of its streams
	aits       []*aitEditor
	warn       func(format string, args ...any)

	// Of the input's AITs, omitted leave the PMT, and dropped the multiplex too.
	omitted, dropped []PID

	inputPMT, rewritten Section
	// stale is set when the PMT must be rewritten although the input's is the same.
	stale     bool
	announced []PID // by the PMT on air
	problem   error // why nothing is announced
}

// matchAITs decides which of the input's AITs the added ones merge with or replace.
func (e *programEditor) matchAITs(host *Host) {
	var omitted []PID
	for _, ait := range e.aits {
		pid := ait.match(host)
		if slices.Contains(omitted, pid) {
			pid = PIDNull
		}
		if pid != ait.replacedPID {
			ait.replacedPID, ait.built = pid, nil
		}
		if pid != PIDNull {
			omitted = append(omitted, pid)
		}
	}
	if e.policy == AITReplace && slices.ContainsFunc(e.aits, (*aitEditor).adds) {
		for _, c := range host.aitComponents() {
			omitted = append(omitted, c.PID)
		}
	}
	e.stale = e.stale || !slices.Equal(omitted, e.omitted)
	e.omitted = omitted
	e.dropped = slices.DeleteFunc(slices.Clone(omitted), func(pid PID) bool { return host.shared[pid] || pid == host.PMT.PCRPID })
}

func (e *programEditor) move(from, to PID) {
	at := slices.Index(e.pids, from)
	if at < 0 {
		return
	}
	e.pids[at], e.stale = to, true
	for i, c := range e.components {
		if c.PID == from {
			e.components[i].PID = to
		}
	}
	for _, ait := range e.aits {
		if ait.component.PID == from {
			ait.component.PID = to
		}
	}
}

// rewrite makes the PMT that goes out in place of the input's. If that fails, it is the input's, with a version of its own.
func (e *programEditor) rewrite(section Section, versions *TableVersions) {
	inputChanged := !bytes.Equal(section, e.inputPMT)
	e.inputPMT, e.stale = slices.Clone(section), false
	key, input := TableKey{TableID: TablePMT, Program: e.number}, section.Version()
	first := input + e.revision%(versionCount-1) + 1
	pmt, err := ParsePMT(section)
	var sections []Section
	if err == nil {
		if inputChanged {
			e.warnOfConflicts(pmt)
		}
		pmt.Components = e.joinComponents(pmt.Components)
		sections, err = versions.encodeUnlike(key, first, int(input), func(version uint8) ([]Section, error) {
			pmt.Version = version
			return pmt.Sections()
		})
	}
	e.announced, e.problem = slices.Clone(e.pids), nil
	if err != nil {
		e.announced, e.problem = nil, fmt.Errorf("the PMT of program %d goes out as it came, and nothing is inserted: %w", e.number, err)
		e.warn("%v", e.problem)
		sections, _ = versions.Encode(key, input, func(version uint8) ([]Section, error) { return []Section{withVersion(section, version)}, nil })
	}
	e.rewritten = sections[0]
}

func withVersion(s Section, version uint8) Section {
	h := s.Header()
	h.Version = version
	return AppendSection(nil, h, s.Body()[:min(len(s.Body()), MaxSectionSize-SectionOverhead)])
}

// warnOfConflicts names the component tags and carousel ids that a changed PMT now uses too.
func (e *programEditor) warnOfConflicts(pmt PMT) {
	for _, c := range e.components {
		if tag, tagged := c.Tag(); tagged && c.Type != StreamTypeAIT && usesTag(pmt, tag) {
			e.warn("program %d now uses component tag %d too, and receivers may confuse the two", e.number, tag)
		}
		if id, ok := c.CarouselID(); ok && pmt.hasCarousel(id) {
			e.warn("program %d now has another carousel with id %d, and receivers may confuse the two", e.number, id)
		}
	}
}

// joinComponents returns the program's components with the added ones.
func (e *programEditor) joinComponents(existing []Component) []Component {
	var kept, added []Component
	for _, c := range existing {
		at := slices.IndexFunc(e.aits, func(ait *aitEditor) bool { return ait.replacedPID == c.PID })
		if at >= 0 {
			kept = append(kept, e.aits[at].describe(c))
		} else if !slices.Contains(e.omitted, c.PID) {
			kept = append(kept, c)
		}
	}
	for _, c := range e.components {
		at := slices.IndexFunc(e.aits, func(ait *aitEditor) bool { return ait.component.PID == c.PID })
		if at < 0 {
			added = append(added, c)
		} else if e.aits[at].replacedPID == PIDNull {
			added = append(added, e.aits[at].describe(c))
		}
	}
	return JoinComponents(kept, added, e.policy == AITReplace)
}

// JoinComponents adds components to a program's, which keep their order.
//
// Enigma2 follows only the last stream with an application signalling descriptor, and the last with
// a carousel identifier. So the added streams go ahead of the program's own such streams. Those
// for HbbTV go last if the program has no HbbTV of its own, or if they replace it.
func JoinComponents(own, added []Component, replacing bool) []Component {
	at := slices.IndexFunc(own, func(c Component) bool {
		_, isCarousel := c.CarouselID()
		return isCarousel || signalsAIT(c)
	})
	if at < 0 {
		at = len(own)
	}
	var others, hbbtv []Component
	for _, c := range added {
		if isHbbTV(c) {
			hbbtv = append(hbbtv, c)
		} else {
			others = append(others, c)
		}
	}
	mayBeHbbTV := func(c Component) bool { return isHbbTV(c) || signalsAIT(c) && len(signalledTypes(c)) == 0 }
	if !replacing && slices.ContainsFunc(own, mayBeHbbTV) {
		return slices.Concat(own[:at], others, hbbtv, own[at:])
	}
	return slices.Concat(own[:at], others, own[at:], hbbtv)
}

func isHbbTV(c Component) bool {
	broadcastID, _ := c.Descriptors.Find(TagDataBroadcastID)
	return bytes.HasPrefix(broadcastID, []byte{0x01, 0x23}) || slices.Contains(signalledTypes(c), AppTypeHbbTV)
}
