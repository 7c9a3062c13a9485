package records

import (
	"fmt"
	"strings"
)

// maxParsedRow is the most of a row that is split into cells.
const maxParsedRow = 1 << 20

// heading is what the first row of a table says.
type heading struct {
	columns   []string
	separator byte
}

func newHeading(row []byte, separator byte) *heading {
	h := &heading{cells(row, separator), separator}
	for i, name := range h.columns {
		h.columns[i] = strings.TrimSpace(name)
	}
	return h
}

// Columns returns the names of each source's columns, or of a sweep's parameters.
// A source that is no table has none.
func (in *Input) Columns() (bySource [][]string) {
	for _, p := range in.parts {
		bySource = append(bySource, p.columns())
	}
	return bySource
}

func (p part) columns() []string {
	if p.table == nil {
		return nil
	}
	return p.table.columns
}

// IsSweep reports whether the records are the points of a sweep.
func (in *Input) IsSweep() bool { return in.sweep != nil }

// RowError is a row that does not fit its header.
type RowError struct{ problem string }

func (e *RowError) Error() string { return e.problem }

// Row returns the columns of a span of one row or point, and a value for each.
func (in *Input) Row(s Span) (columns, values []string, err error) {
	p := in.partOf(s.First)
	if in.sweep != nil {
		return p.columns(), in.sweep.values(s.First), nil
	}
	if s.Size-p.header > maxParsedRow {
		return nil, nil, &RowError{"its row is over 1 MiB, too large for arguments: have the program read it from stdin"}
	}
	row, err := in.Append(nil, s, p.header, maxParsedRow)
	if err != nil {
		return nil, nil, err
	}
	columns, values = p.columns(), cells(row, p.table.separator)
	if filled(values) > len(columns) {
		return nil, nil, &RowError{fmt.Sprintf("its row has %d cells and the header %d: name every column, and put a value with a separator in quotes", filled(values), len(columns))}
	}
	return columns, append(values, make([]string, len(columns))...)[:len(columns)], nil
}

// Name returns that of the file which has a record: a source's as it was given, or a file's
// within its directory. It is empty for a range, a sweep and the output of a block.
func (in *Input) Name(record int64) string {
	if in.Files() {
		return in.names[record]
	}
	return in.partOf(record).file
}

// FirstLine returns at most so many bytes of a span's first line below any header, as text.
// A sweep has no lines.
func (in *Input) FirstLine(s Span, most int64) (string, error) {
	if in.sweep != nil {
		return "", nil
	}
	start, err := in.Append(nil, s, in.partOf(s.First).header, most)
	line, _, _ := strings.Cut(string(start), "\n")
	return strings.ToValidUTF8(strings.TrimSpace(line), ""), err
}

// Names returns every [Input.Name], in order.
func (in *Input) Names() (names []string) {
	if in.Files() {
		return in.names
	}
	for _, p := range in.parts {
		names = append(names, p.file)
	}
	return names
}
