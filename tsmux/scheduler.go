package tsmux

import (
	"math"
	"time"
)

const (
	never = time.Duration(math.MaxInt64)
	// A source whose packets are at least this far apart counts as low-rate.
	lowRateSpacing = 40 * time.Millisecond
	// An urgent source's packets are this far apart in a burst, which receivers' buffers can take.
	urgentSpacing = 2 * time.Millisecond
	urgentBurst   = 64
)

// scheduledStream is a stream with the deadline of its next packet.
type scheduledStream struct {
	packer   *Packer
	table    *Table
	spacing  stepper       // of a source's packets, in nanoseconds
	deadline time.Duration // never, while the stream is held
	urgent   bool
	// evenAt is when an urgent source would send next without bursts.
	evenAt time.Duration
}

// take switches to a stream's sections once the one being sent is complete.
func (st *scheduledStream) take(s Stream) {
	st.urgent = s.Urgent
	if s.Table == nil {
		// Some decoders, libdsmcc among them, read only the section that the pointer names.
		st.table, st.spacing = nil, packetStepper(s.Rate)
		st.packer.source, st.packer.maxParts, st.packer.oneStart = s.Source, maxSectionParts, true
	} else if s.Table != st.table {
		st.table, st.packer.source, st.packer.maxParts = s.Table, &tableCursor{table: s.Table}, 1
	}
}

func (st *scheduledStream) goesFirst() bool { return st.table != nil || st.urgent }

// advanceUrgent is the generic cell rate algorithm.
func (st *scheduledStream) advanceUrgent(now time.Duration, sent bool) {
	if sent {
		st.evenAt = max(st.evenAt, now) + time.Duration(st.spacing.next())
	}
	st.deadline = max(now+min(urgentSpacing, time.Duration(st.spacing.whole)), st.evenAt-urgentBurst*time.Duration(st.spacing.whole))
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

// scheduler gives packet slots to streams: tables and urgent sources first, in their order, and then sources
// by earliest deadline first. No stream sends before its deadline, so none exceeds its rate.
type scheduler struct {
	streams  []*scheduledStream
	backlog  time.Duration
	earliest time.Duration // no stream is due before this
	// counters lets a PID that is used again continue its continuity counter.
	counters map[PID]uint8
}

func newScheduler(backlog time.Duration) *scheduler {
	return &scheduler{backlog: backlog, counters: map[PID]uint8{}}
}

// set replaces the streams, which must be valid. A PID that stays keeps its deadline.
func (s *scheduler) set(streams []Stream, now time.Duration) {
	for _, st := range s.streams {
		s.counters[st.packer.pid] = st.packer.counter
	}
	next := make([]*scheduledStream, len(streams))
	for i, stream := range streams {
		next[i] = s.stream(stream.PID)
		if next[i] == nil {
			next[i] = &scheduledStream{packer: &Packer{pid: stream.PID, counter: s.counters[stream.PID]}, deadline: now}
		}
		next[i].take(stream)
	}
	s.streams, s.earliest = next, 0
}

// move puts a stream on another PID, where it begins with a whole section.
func (s *scheduler) move(from, to PID) {
	packer := s.stream(from).packer
	packer.pid, packer.counter, packer.rest = to, s.counters[to], nil
}

// hold stops a stream, or lets it go on from now.
func (s *scheduler) hold(st *scheduledStream, held bool, now time.Duration) {
	if held {
		st.deadline = never
	} else if st.deadline == never {
		st.deadline, s.earliest = now, 0
	}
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
func (s *scheduler) fill(p *Packet, now time.Duration, firstOnly bool) *scheduledStream {
	for s.earliest <= now {
		st := s.mostUrgent(now)
		if st == nil || firstOnly && !st.goesFirst() {
			break
		}
		packed := st.packer.Pack(p, now)
		switch {
		case st.urgent:
			st.advanceUrgent(now, packed)
		case packed:
			st.advance(now, s.backlog)
		default:
			// An idle source does not catch up later.
			st.advance(now, 0)
		}
		if packed {
			return st
		}
	}
	return nil
}

// dropBacklog moves every missed deadline to now, so that no stream catches up.
func (s *scheduler) dropBacklog(now time.Duration) {
	for _, st := range s.streams {
		st.deadline = max(st.deadline, now)
	}
}

// mostUrgent returns the first table or urgent source that is due, else the source that goes before the others.
func (s *scheduler) mostUrgent(now time.Duration) (urgent *scheduledStream) {
	earliest := never
	for _, st := range s.streams {
		earliest = min(earliest, st.deadline)
		switch {
		case st.deadline > now:
		case st.goesFirst():
			return st
		case urgent == nil || st.goesBefore(urgent):
			urgent = st
		}
	}
	s.earliest = earliest
	return urgent
}

// goesBefore prefers the earlier deadline. But a low-rate source
// never waits for a faster one to catch up.
func (st *scheduledStream) goesBefore(other *scheduledStream) bool {
	if mine, theirs := st.spacing.whole, other.spacing.whole; mine != theirs && max(mine, theirs) >= int64(lowRateSpacing) {
		return mine > theirs
	}
	return st.deadline < other.deadline
}
