package tsmux

import (
	"fmt"
	"math"
	"time"
)

const (
	never = time.Duration(math.MaxInt64)
	// A source whose packets are this far apart is thin.
	thinSpacing = 40 * time.Millisecond
)

// lane is a stream's packets, each with the time at which it is due.
type lane struct {
	packer  *Packer
	table   *Table
	spacing stride // of a lane without a table
	due     time.Duration
}

func newLane(s Stream) *lane {
	if s.Table == nil {
		// Some decoders, libdsmcc among them, read only the section that the pointer names.
		packer := NewPacker(s.PID, s.Source)
		packer.oneStart = true
		return &lane{packer: packer, spacing: packetStride(s.Rate)}
	}
	packer := NewPacker(s.PID, &tableCursor{table: s.Table})
	packer.maxParts = 1
	return &lane{packer: packer, table: s.Table}
}

// advance books the lane's next packet. A late source may make up for as much
// as backlog. A late table makes up for little, as its repeats hold nothing new.
func (l *lane) advance(now, backlog time.Duration) {
	if l.table == nil {
		l.due = max(l.due, now-backlog) + time.Duration(l.spacing.next())
		return
	}
	gap := max(1, l.table.interval/time.Duration(l.table.content.Load().packets))
	l.due = max(l.due, now-gap/2) + gap
}

// schedule shares out packet slots among streams.
type schedule struct {
	lanes    []*lane
	backlog  time.Duration
	earliest time.Duration // no lane is due before this
}

func newSchedule(streams []Stream, backlog time.Duration) (*schedule, error) {
	s := &schedule{backlog: backlog}
	for _, stream := range streams {
		if err := stream.validate(); err != nil {
			return nil, err
		}
		if s.lane(stream.PID) != nil {
			return nil, fmt.Errorf("PID %v is given to two streams: choose another for one of them", stream.PID)
		}
		s.lanes = append(s.lanes, newLane(stream))
	}
	return s, nil
}

func (s *schedule) lane(pid PID) *lane {
	for _, l := range s.lanes {
		if l.packer.pid == pid {
			return l
		}
	}
	return nil
}

// fill writes the most urgent packet into p and returns its lane, or nil if none is due.
func (s *schedule) fill(p *Packet, now time.Duration, tablesOnly bool) *lane {
	for s.earliest <= now {
		l := s.mostUrgent(now)
		if l == nil || tablesOnly && l.table == nil {
			break
		}
		if l.packer.Pack(p, now) {
			l.advance(now, s.backlog)
			return l
		}
		// An idle source saves up nothing.
		l.advance(now, 0)
	}
	return nil
}

// forgive drops every backlog.
func (s *schedule) forgive(now time.Duration) {
	for _, l := range s.lanes {
		l.due = max(l.due, now)
	}
}

// mostUrgent returns the first table that is due, else the source that goes before the others.
func (s *schedule) mostUrgent(now time.Duration) (urgent *lane) {
	earliest := never
	for _, l := range s.lanes {
		switch earliest = min(earliest, l.due); {
		case l.due > now:
		case l.table != nil:
			return l
		case urgent == nil || l.goesBefore(urgent):
			urgent = l
		}
	}
	s.earliest = earliest
	return urgent
}

// goesBefore prefers the lane that has waited longer, but never keeps a thin
// one, such as that of stream events, behind a thicker one's backlog.
func (l *lane) goesBefore(other *lane) bool {
	if mine, theirs := l.spacing.whole, other.spacing.whole; mine != theirs && max(mine, theirs) >= int64(thinSpacing) {
		return mine > theirs
	}
	return l.due < other.due
}
