package tsmux

import (
	"cmp"
	"fmt"
	"slices"
)

// change is a new set of additions, checked against the input and not yet applied.
type change struct {
	programs []*programEditor
	streams  []Stream
	needed   int64 // bit/s
}

// prepare checks additions, and changes nothing on air.
func (in *insertion) prepare(policy AITPolicy, additions []Addition) (*change, error) {
	c, versions := new(change), in.versions.Clone()
	additions = slices.Clone(additions)
	for _, e := range in.programs {
		if !slices.ContainsFunc(additions, func(a Addition) bool { return a.Program == e.number }) {
			additions = append(additions, Addition{Program: e.number})
		}
	}
	for _, addition := range additions {
		host := in.input.host(addition.Program, policy)
		e, streams := in.newProgramEditor(addition, host)
		if err := cmp.Or(in.checkPolicy(e, host), e.checkTagsAndIDs(host)); err != nil {
			return nil, err
		}
		for _, ait := range e.aits {
			if err := ait.build(in.input, versions); err != nil {
				return nil, err
			}
		}
		growth, err := e.growth(host.PMT)
		if err != nil {
			return nil, err
		}
		c.programs, c.needed = append(c.programs, e), c.needed+growth
		c.streams = JoinStreams(c.streams, streams)
	}
	if err := cmp.Or(validateStreams(c.streams), in.checkPIDs(c)); err != nil {
		return nil, err
	}
	c.needed += MuxConfig{Streams: c.streams}.MinRate()
	return c, nil
}

// apply takes effect between two packets. What stays on a PID is not interrupted.
func (in *insertion) apply(c *change) {
	for _, e := range c.programs {
		if old := in.program(e.number); old != nil {
			e.inputPMT, e.rewritten, e.announced, e.problem = old.inputPMT, old.rewritten, old.announced, old.problem
		}
		for _, ait := range e.aits {
			ait.built, ait.trial = nil, false
			ait.refresh(in.input, in.versions, in.now)
		}
	}
	in.programs = c.programs
	in.scheduler.set(c.streams, in.now)
	in.budget.setNeeded(c.needed)
	in.follow()
}

// newProgramEditor also returns the streams to send, where an edited table takes the place of each AIT.
func (in *insertion) newProgramEditor(addition Addition, host *Host) (*programEditor, []Stream) {
	e := &programEditor{number: addition.Program, revision: addition.Revision, policy: host.policy, warn: in.warn, stale: true}
	for _, c := range addition.Components {
		c.PID = cmp.Or(in.moved[c.PID], c.PID)
		e.components = append(e.components, c)
	}
	var streams []Stream
	for _, stream := range addition.Streams {
		stream.PID = cmp.Or(in.moved[stream.PID], stream.PID)
		at := slices.IndexFunc(e.components, func(c Component) bool { return c.PID == stream.PID })
		switch {
		case stream.Table == nil:
		case len(stream.Table.Sections()) == 0 && at < 0:
			continue
		case len(stream.Table.Sections()) > 0 && at >= 0 && stream.Table.Sections()[0].TableID() == TableAIT:
			stream = e.addAIT(e.components[at], stream.Table, host.policy)
		}
		streams = append(streams, stream)
	}
	if old := in.program(e.number); old != nil {
		for _, ait := range old.aits {
			// An AIT of the input that is sent on its own PID stays relayed, or its counter would jump.
			if pid := ait.component.PID; pid == ait.replacedPID && !slices.ContainsFunc(streams, func(s Stream) bool { return s.PID == pid }) {
				streams = append(streams, e.addAIT(Component{PID: pid}, NewTable(AITInterval), AITMerge))
			}
		}
	}
	for _, stream := range streams {
		e.pids = append(e.pids, stream.PID)
	}
	e.matchAITs(host)
	return e, streams
}

func (e *programEditor) addAIT(component Component, added *Table, policy AITPolicy) Stream {
	ait := &aitEditor{
		program: e.number, revision: e.revision, policy: policy, component: component,
		added: added, output: NewTable(added.interval), replacedPID: PIDNull, warn: e.warn, trial: true,
	}
	e.aits = append(e.aits, ait)
	return Stream{PID: component.PID, Table: ait.output}
}

func (in *insertion) checkPolicy(e *programEditor, host *Host) error {
	existing, old := host.aitComponents(), in.program(e.number)
	onAir := old != nil && len(old.aits) > 0
	if e.policy == AITRefuse && len(e.aits) > 0 && len(existing) > 0 && !onAir {
		return fmt.Errorf("%w, on PID %v", ErrExistingAIT, existing[0].PID)
	}
	return nil
}

func (in *insertion) checkPIDs(c *change) error {
	for _, stream := range c.streams {
		pid := stream.PID
		replacesAIT := stream.Table != nil && drops(c.programs, pid)
		if (in.input.used[pid] || pid < FirstFreePID) && !replacesAIT && in.scheduler.stream(pid) == nil {
			return fmt.Errorf("PID %v is taken: %v is free", pid, (&Host{used: &in.input.used}).FreePID(pid))
		}
	}
	return nil
}

// checkTagsAndIDs refuses a component tag or a carousel id that the program already has.
func (e *programEditor) checkTagsAndIDs(host *Host) error {
	for _, c := range e.components {
		if tag, tagged := c.Tag(); tagged && host.UsesTag(tag) {
			return fmt.Errorf("program %d already uses component tag %d: %d is free", e.number, tag, host.FreeTag(tag))
		}
		if id, ok := c.CarouselID(); ok && host.UsesCarouselID(id) {
			return fmt.Errorf("program %d already has a carousel with id %d: %d is free", e.number, id, host.FreeCarouselID())
		}
	}
	return nil
}

// growth returns the bit/s that the longer PMT needs.
func (e *programEditor) growth(pmt PMT) (int64, error) {
	before, err := pmt.Sections()
	if err != nil {
		return 0, err
	}
	pmt.Components = e.joinComponents(pmt.Components)
	after, err := pmt.Sections()
	if err != nil {
		return 0, err
	}
	if packets := packetsFor(after[0]) - packetsFor(before[0]); packets > 0 {
		return rateOf(packets, PMTInterval), nil
	}
	return 0, nil
}
