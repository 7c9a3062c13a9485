package records

import (
	"bytes"
	"errors"
	"sort"
)

// part is the records of one source. A table's header is stored once, at the start of
// its first record, and is read again before any span that starts later.
type part struct {
	name  string   // empty if the input has only this source
	unit  string   // what a record is called
	first int64    // its first record
	file  string   // the source's name, unless it is a block's output
	table *heading // nil unless it has columns

	// These describe a group of parts that a task may span, and are the same in each.
	start  int64 // the group's first record
	offset int64 // its first byte
	header int64 // the size of its header
}

var errHeadersDiffer = errors.New("its header differs from that of the input before it, and one task may get rows of both: give them the same columns, or a block each")

func (s *stored) part() *part { return &s.parts[len(s.parts)-1] }

// addRow adds a table's row to the current part.
func (s *stored) addRow(header, row []byte, joined bool) error {
	switch p := s.part(); {
	case s.count > p.first:
	case joined && s.count > 0:
		if !bytes.Equal(bytes.TrimRight(header, "\r\n"), bytes.TrimRight(s.header, "\r\n")) {
			return errHeadersDiffer
		}
	default:
		s.header, p.header = header, int64(len(header))
		if _, err := s.Write(header); err != nil {
			return err
		}
	}
	if _, err := s.Write(row); err != nil {
		return err
	}
	return s.endRecord()
}

// endPart drops the current part if it is empty, and otherwise may join it to the one before.
func (s *stored) endPart(joined bool) error {
	last := len(s.parts) - 1
	switch p := s.part(); {
	case s.count == p.first:
		s.parts = s.parts[:last]
	case joined && last > 0:
		before := s.parts[last-1]
		if before.header > 0 && p.unit != before.unit {
			return errHeadersDiffer
		}
		p.start, p.offset, p.header = before.start, before.offset, before.header
		if p.name == "" { // parents' outputs are numbered as one
			s.parts = s.parts[:last]
		}
	}
	return nil
}

// partOf returns the part that has a record.
func (in *Input) partOf(record int64) part {
	if after := sort.Search(len(in.parts), func(i int) bool { return in.parts[i].first > record }); after > 0 {
		return in.parts[after-1]
	}
	return part{}
}

// TaskEnd returns where a task that starts at a record must end at the latest.
func (in *Input) TaskEnd(record int64) int64 {
	if next := sort.Search(len(in.parts), func(i int) bool { return in.parts[i].start > record }); next < len(in.parts) {
		return in.parts[next].start
	}
	return in.Len
}

// repeatedHeader returns where the header is that a span from first on lacks.
func (in *Input) repeatedHeader(first int64) (offset, size int64) {
	if p := in.partOf(first); first > p.start {
		return p.offset, p.header
	}
	return 0, 0
}
