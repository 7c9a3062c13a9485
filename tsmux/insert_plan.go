package tsmux

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// newInsertion checks an addition against its host.
func newInsertion(s *survey, host *Host, addition Addition, warn func(string, ...any)) (*insertion, error) {
	pmtPID := s.pmtPIDs[host.PMT.Program]
	in := &insertion{
		host: host, components: slices.Clone(addition.Components), warn: warn,
		relay: newPMTRelay(pmtPID),
	}
	in.demux = NewDemux(in.handleSection)
	in.roles[pmtPID], in.roles[PIDPAT], in.roles[PIDNull] = rolePMT, roleRead, roleNull

	in.version.skip = addition.Revision
	streams := slices.DeleteFunc(slices.Clone(addition.Streams), addition.isUnused)
	aitAt := slices.IndexFunc(streams, addition.isAIT)
	if aitAt >= 0 {
		if err := in.planAIT(&streams[aitAt]); err != nil {
			return nil, err
		}
	}
	var err error
	if in.scheduler, err = newScheduler(streams, insertBacklog); err != nil {
		return nil, err
	}
	if aitAt >= 0 {
		in.ait.stream = in.scheduler.streams[aitAt]
	}
	if err := cmp.Or(in.claimPIDs(), in.checkTagsAndIDs()); err != nil {
		return nil, err
	}
	in.needed, err = in.neededRate(streams)
	return in, err
}

// begin starts inserting after the survey. Rewritten PIDs continue the input's continuity counters.
func (in *insertion) begin(s *survey, now time.Duration) {
	in.budget = newNullBudget(in.needed, in.host.NullRate, now, in.warn)
	in.budget.surveyed = s.elapsed()
	in.relay.packer.counter = s.nextCounter(in.relay.packer.pid)
	if in.ait != nil {
		in.ait.stream.packer.counter = s.nextCounter(in.ait.stream.packer.pid)
	}
}

// isUnused reports whether s is an empty table that no component lists.
func (a Addition) isUnused(s Stream) bool {
	return s.Table != nil && len(s.Table.Sections()) == 0 && !slices.ContainsFunc(a.Components, func(c Component) bool { return c.PID == s.PID })
}

func (a Addition) isAIT(s Stream) bool {
	return s.Table != nil && len(s.Table.Sections()) > 0 && slices.ContainsFunc(a.Components, func(c Component) bool {
		return c.PID == s.PID && c.Type == StreamTypeAIT
	})
}

// planAIT puts an edited table in place of the stream's.
func (in *insertion) planAIT(stream *Stream) error {
	host := in.host
	if existing := host.aitComponents(); len(existing) > 0 && host.policy == AITRefuse {
		return fmt.Errorf("%w, on PID %v", ErrExistingAIT, existing[0].PID)
	}
	in.ait = &aitEditor{
		policy: host.policy, added: stream.Table, output: NewTable(stream.Table.interval),
		replacedPID: PIDNull, input: new(subTables), version: in.version, warn: in.warn,
	}
	if pid, ok := host.aitFor(stream.Table.Sections()[0].Extension()); ok {
		in.ait.replacedPID = pid
		in.dropAIT(pid)
		if known := host.aits[pid]; known != nil {
			in.ait.input = known
		}
	}
	in.ait.refresh(0)
	stream.Table = in.ait.output
	return nil
}

func (in *insertion) claimPIDs() error {
	for _, l := range in.scheduler.streams {
		switch pid := l.packer.pid; {
		case in.roles[pid] == roleDropped && l == in.ait.stream:
		case in.host.used[pid] || pid < FirstFreePID:
			return fmt.Errorf("PID %v is taken: %v is free", pid, in.host.FreePID(pid))
		default:
			in.roles[pid], in.host.reserved[pid] = roleInserted, true
		}
	}
	return nil
}

// checkTagsAndIDs refuses a component tag or a carousel id that the program already has.
func (in *insertion) checkTagsAndIDs() error {
	for _, c := range in.components {
		if tag, tagged := c.Tag(); tagged && usesTag(in.host.PMT, tag) {
			return fmt.Errorf("program %d already uses component tag %d: %d is free", in.host.PMT.Program, tag, in.host.FreeTag(tag))
		}
		if id, ok := c.carouselID(); ok && in.host.PMT.hasCarousel(id) {
			return fmt.Errorf("program %d already has a carousel with id %d: %d is free", in.host.PMT.Program, id, in.host.FreeCarouselID())
		}
	}
	return nil
}

// neededRate returns the bit/s of the streams and of the PMT's growth.
func (in *insertion) neededRate(streams []Stream) (int64, error) {
	pmt := in.host.PMT
	before, err := pmt.Sections()
	if err != nil {
		return 0, err
	}
	pmt.Components = in.joinComponents(pmt.Components)
	after, err := pmt.Sections()
	if err != nil {
		return 0, err
	}
	needed := MuxConfig{Streams: streams}.MinRate()
	if growth := packetsFor(after[0]) - packetsFor(before[0]); growth > 0 {
		needed += rateOf(growth, PMTInterval)
	}
	return needed, nil
}
