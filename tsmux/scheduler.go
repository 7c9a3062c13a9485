package tsmux

import (
	"fmt"
	"math"
	"time"
)

const (
	never = time.Duration(math.MaxInt64)
	// A source whose packets are at least this far apart counts as low-rate.
	lowRateSpacing = 40 * time.Millisecond
)

// scheduledStream is a stream with the deadline of its next packet.
type scheduledStream struct {
	packer   *Packer
	table    *Table
	spacing  stepper // of a source's packets, in nanoseconds
	deadline time.Duration
}

func newScheduledStream(s Stream) *scheduledStream {
	if s.Table == nil {
		// Some decoders, libdsmcc among them, read only the section that the pointer names.
		packer := NewPacker(s.PID, s.Source)
		packer.oneStart = true
		return &scheduledStream{packer: packer, spacing: packetStepper(s.Rate)}
	}
	packer := NewPacker(s.PID, &tableCursor{table: s.Table})
	packer.maxParts = 1
	return &scheduledStream{packer: packer, table: s.Table}
}

// advance sets the next deadline. A late source may catch up by as much as backlog. A late
// table catches up by half a packet interval at most, since its repeats hold nothing new.
func (st *scheduledStream) advance(now, backlog time.Duration) {
	if st.table == nil {
		st.deadline = max(st.deadline, now-backlog) + time.Duration(st.spacing.next())
		return
	}
	gap := max(1, st.table.interval/time.Duration(st.table.content.Load().packets))
	st.deadline = max(st.deadline, now-gap/2) + gap
}

// scheduler gives packet slots to streams: tables first, in their order, and then sources
// by earliest deadline first. No stream sends before its deadline, so none exceeds its rate.
type scheduler struct {
	streams  []*scheduledStream
	backlog  time.Duration
	earliest time.Duration // no stream is due before this
}

func newScheduler(streams []Stream, backlog time.Duration) (*scheduler, error) {
	s := &scheduler{backlog: backlog}
	for _, stream := range streams {
		if err := stream.validate(); err != nil {
			return nil, err
		}
		if s.stream(stream.PID) != nil {
			return nil, fmt.Errorf("PID %v is given to two streams: choose another for one of them", stream.PID)
		}
		s.streams = append(s.streams, newScheduledStream(stream))
	}
	return s, nil
}

func (s *scheduler) stream(pid PID) *scheduledStream {
	for _, st := range s.streams {
		if st.packer.pid == pid {
			return st
		}
	}
	return nil
}

// fill writes the most urgent packet into p and returns its stream, or nil if none is due.
func (s *scheduler) fill(p *Packet, now time.Duration, tablesOnly bool) *scheduledStream {
	for s.earliest <= now {
		st := s.mostUrgent(now)
		if st == nil || tablesOnly && st.table == nil {
			break
		}
		packed := st.packer.Pack(p, now)
		if packed {
			st.advance(now, s.backlog)
			return st
		}
		// An idle source does not catch up later.
		st.advance(now, 0)
	}
	return nil
}

// dropBacklog moves every missed deadline to now, so that no stream catches up.
func (s *scheduler) dropBacklog(now time.Duration) {
	for _, st := range s.streams {
		st.deadline = max(st.deadline, now)
	}
}

// mostUrgent returns the first table that is due, else the source that goes before the others.
func (s *scheduler) mostUrgent(now time.Duration) (urgent *scheduledStream) {
	earliest := never
	for _, st := range s.streams {
		earliest = min(earliest, st.deadline)
		switch {
		case st.deadline > now:
		case st.table != nil:
			return st
		case urgent == nil || st.goesBefore(urgent):
			urgent = st
		}
	}
	s.earliest = earliest
	return urgent
}

// goesBefore prefers the earlier deadline. But a low-rate source, such as stream events,
// never waits for a faster one to catch up.
func (st *scheduledStream) goesBefore(other *scheduledStream) bool {
	if mine, theirs := st.spacing.whole, other.spacing.whole; mine != theirs && max(mine, theirs) >= int64(lowRateSpacing) {
		return mine > theirs
	}
	return st.deadline < other.deadline
}
