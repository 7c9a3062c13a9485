package tsmux

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

// MaxRate bounds every bit rate.
const MaxRate = 100_000_000_000

// Stream is one PID to send: either a Source at a Rate, or a Table.
type Stream struct {
	PID PID
	// Source is given evenly spaced packets, Rate bit/s of them, headers
	// included. Those for which it has no section stay null.
	Source SectionSource
	Rate   int64
	// Urgent is for a source that is mostly idle, such as stream events. It is asked every
	// 2 ms, goes ahead of other sources, and may exceed Rate for a burst of 64 packets.
	Urgent bool
	// Table goes ahead of every Source when both are due.
	Table *Table
}

// Bitrate returns the most that the stream takes at present, in bit/s.
func (s Stream) Bitrate() int64 {
	if s.Table == nil {
		return s.Rate
	}
	return rateOf(s.Table.content.Load().packets, s.Table.interval)
}

func (s Stream) validate() error {
	switch {
	case s.PID >= PIDNull:
		return fmt.Errorf("PID %v is out of range: the highest is %v", s.PID, PIDNull-1)
	case (s.Table == nil) == (s.Source == nil):
		return fmt.Errorf("PID %v needs either a source or a table", s.PID)
	case s.Table != nil && s.Table.interval <= 0:
		return fmt.Errorf("the table on PID %v needs an interval above 0", s.PID)
	case s.Source != nil && (s.Rate <= 0 || s.Rate > MaxRate):
		return fmt.Errorf("PID %v has a rate of %d bit/s: give 1 to %d", s.PID, s.Rate, int64(MaxRate))
	}
	return nil
}

func validateStreams(streams []Stream) error {
	for i, stream := range streams {
		if err := stream.validate(); err != nil {
			return err
		}
		if slices.ContainsFunc(streams[:i], func(s Stream) bool { return s.PID == stream.PID }) {
			return fmt.Errorf("PID %v is given to two streams: choose another for one of them", stream.PID)
		}
	}
	return nil
}

// JoinStreams adds another program's streams. A source on a PID that has one already is shared, and counts once.
func JoinStreams(streams, more []Stream) []Stream {
	return append(streams, slices.DeleteFunc(slices.Clone(more), func(added Stream) bool {
		return added.Table == nil && slices.ContainsFunc(streams, func(s Stream) bool { return s.PID == added.PID && s.Table == nil })
	})...)
}

// rateOf returns the bit rate of so many packets per interval, rounded up.
func rateOf(packets int, interval time.Duration) int64 {
	return (int64(packets)*PacketBits*int64(time.Second)-1)/int64(max(interval, 1)) + 1
}

// Table is a set of sections that repeats. Each section starts a packet, and
// the packets are spread evenly over the interval.
type Table struct {
	interval time.Duration
	content  atomic.Pointer[tableContent]
}

type tableContent struct {
	sections []Section
	packets  int
}

// NewTable returns a table that sends each of its sections once per interval.
func NewTable(interval time.Duration, sections ...Section) *Table {
	t := &Table{interval: interval}
	t.Set(sections...)
	return t
}

// Set replaces the sections once the one being sent is complete. It may be
// called from any goroutine, and the sections must not change afterwards.
func (t *Table) Set(sections ...Section) {
	content := &tableContent{sections: sections}
	for _, section := range sections {
		content.packets += packetsFor(section)
	}
	content.packets = max(content.packets, 1)
	t.content.Store(content)
}

// Sections returns what the table now holds, for reading only.
func (t *Table) Sections() []Section { return t.content.Load().sections }

// packetsFor counts the packets of a section that starts a packet, after a pointer byte.
func packetsFor(section Section) int { return len(section)/payloadSize + 1 }

// tableCursor is one multiplexer's position in a table.
type tableCursor struct {
	table   *Table
	content *tableContent
	index   int
}

func (c *tableCursor) NextSection(time.Duration) Section {
	if latest := c.table.content.Load(); latest != c.content || c.index == len(latest.sections) {
		c.content, c.index = latest, 0
	}
	if len(c.content.sections) == 0 {
		return nil
	}
	c.index++
	return c.content.sections[c.index-1]
}
