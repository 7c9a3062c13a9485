package records

import (
	"bytes"
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
)

// checkedRows is how far below the first row a table's real header is looked for.
const checkedRows = 20

var (
	excelHint = regexp.MustCompile(`^sep=[,;\t|]\r?\n$`)
	number    = regexp.MustCompile(`^[-+]?\d[\d.,]*([eE][-+]?\d+)?$`)

	errRowTooLarge = errors.New("too large")
)

// table reads the rows of a CSV or TSV file as they are written. Package csv would
// hold a row of any size in memory, and pass over a quote that is never closed.
type table struct {
	*text
	candidates string // the separators that the format may have
	separators string // those that this file may have: one, once the header is read
	row        []byte
	line       int64 // where row starts
}

// splitTable makes a record of each row that is not empty, but for the first, which
// is the part's header.
func (c Cutter) splitTable(source *text, s *stored) error {
	t := &table{text: source, candidates: ",;\t|"}
	if t.format == TSV {
		t.candidates = "\t"
	}
	if err := t.readHeader(); err != nil || t.row == nil {
		return err
	}
	header, headerLine := slices.Clone(t.row), t.line
	if names := cells(header, t.separators[0]); c.Format == "" && allNumbers(names) {
		return lineError(t.line, "the header holds only numbers: give the format lines if the table has no header, or %s if this is one", t.format)
	}
	s.part().table = newHeading(header, t.separators[0])
	var previous []byte
	for rows := 0; ; rows++ {
		if err := t.readRow(); err != nil || t.row == nil {
			return err
		}
		if c.Outputs && bytes.Equal(t.row, header) { // each task of the parent may have printed it
			continue
		}
		if rows < checkedRows {
			if previous != nil && t.isTitle(header, previous) {
				return lineError(headerLine, "this line names fewer columns than those below it, so it looks like a title: remove all above the header, or name every column")
			}
			previous = slices.Clone(t.row)
		}
		if err := s.addRow(header, t.row, c.joined()); err != nil {
			return err
		}
	}
}

func (t *table) readHeader() error {
	t.separators = t.candidates
	err := t.readRow()
	if err == nil && excelHint.Match(t.row) {
		t.candidates = string(t.row[4])
		t.separators = t.candidates
		err = t.readRow()
	}
	if err == nil && t.row != nil {
		choices := t.candidates
		if choices == "\t" && !bytes.Contains(t.row, []byte("\t")) { // a CSV file under the wrong name
			choices = "\t,;"
		}
		best := slices.MaxFunc([]byte(choices), func(a, b byte) int { return len(cells(t.row, a)) - len(cells(t.row, b)) })
		t.separators = string(best)
	}
	return err
}

// readRow reads the next row that is not empty. At the end the row is nil.
func (t *table) readRow() error {
	for !t.atEnd() {
		t.row, t.line = t.row[:0], t.lines+1
		if err := t.readLines(); err != nil {
			return err
		}
		if len(bytes.Trim(t.row, t.separators+" \t\r\n")) > 0 {
			return nil
		}
	}
	t.row = nil
	return nil
}

// readLines reads up to a line end that is outside quotes.
func (t *table) readLines() error {
	for quoted := false; ; {
		start := len(t.row)
		if _, err := t.copyLine(t); err != nil {
			return lineError(t.line, "this row is over %d MiB: look for a quote that is not closed", box.MaxPayload>>20)
		}
		line, stray := t.row[start:], false
		if quoted {
			line, quoted = afterQuotes(line)
			stray = !quoted && !t.endsCell(line)
		}
		quoted = quoted || t.opensQuote(line)
		if stray || quoted && t.atEnd() {
			return lineError(t.line, `a quote in this row is not closed: put the value in quotes and write the quote as "", or give the format lines`)
		}
		if !quoted {
			return nil
		}
	}
}

// Write adds to the row.
func (t *table) Write(p []byte) (int, error) {
	if len(t.row)+len(p) > box.MaxPayload {
		return 0, errRowTooLarge
	}
	t.row = append(t.row, p...)
	return len(p), nil
}

// opensQuote reports whether a line ends within a quoted cell. A quote in the
// middle of a cell, as in 5" disk, is an ordinary character.
func (t *table) opensQuote(line []byte) bool {
	for atStart := true; ; atStart = false {
		before, after, found := bytes.Cut(line, []byte(`"`))
		if !found {
			return false
		}
		before, line = bytes.TrimRight(before, " "), after
		if len(before) == 0 && atStart || len(before) > 0 && strings.IndexByte(t.separators, before[len(before)-1]) >= 0 {
			var open bool
			line, open = afterQuotes(line)
			if open {
				return true
			}
		}
	}
}

// afterQuotes returns what follows the quote that closes a cell, or that the cell is still open.
func afterQuotes(line []byte) (rest []byte, open bool) {
	for {
		_, after, found := bytes.Cut(line, []byte(`"`))
		if !found || !bytes.HasPrefix(after, []byte(`"`)) {
			return after, !found
		}
		line = after[1:]
	}
}

func (t *table) endsCell(rest []byte) bool {
	rest = bytes.TrimLeft(rest, " \r\n")
	return len(rest) == 0 || strings.IndexByte(t.separators, rest[0]) >= 0
}

// isTitle reports whether previous is the real header: it does not fit the first
// row, and is as wide as the row after it.
func (t *table) isTitle(first, previous []byte) bool {
	names, values := cells(first, t.separators[0]), cells(previous, t.separators[0])
	if hasGaps(names) && !hasGaps(values) && !slices.ContainsFunc(values, isNumber) && slices.ContainsFunc(cells(t.row, t.separators[0]), isNumber) {
		return true // it names groups of columns
	}
	// R writes a TSV header without a cell above the rows' names.
	sameShape := len(values) == len(names) || t.format == TSV
	if filled(names) > 1 && sameShape && filled(values) <= filled(names)+1 {
		return false
	}
	return slices.ContainsFunc([]byte(t.candidates), func(separator byte) bool {
		values := cells(previous, separator)
		return filled(values) > filled(cells(first, separator)) && len(values) == len(cells(t.row, separator))
	})
}

// cells parses the start of a row.
func cells(row []byte, separator byte) []string {
	reader := csv.NewReader(bytes.NewReader(row[:min(len(row), maxParsedRow)]))
	reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = rune(separator), true, separator != '\t'
	values, _ := reader.Read() // with lazy quotes any text is a row
	return values
}

// filled counts cells up to the last that is not empty.
func filled(values []string) int {
	n := len(values)
	for n > 0 && strings.TrimSpace(values[n-1]) == "" {
		n--
	}
	return n
}

// hasGaps reports whether a cell before the last is empty. The first may be, above the rows' names.
func hasGaps(values []string) bool {
	n := filled(values)
	return n > 1 && slices.ContainsFunc(values[1:n], func(value string) bool { return strings.TrimSpace(value) == "" })
}

func isNumber(value string) bool { return number.MatchString(strings.TrimSpace(value)) }

func allNumbers(values []string) bool {
	return !slices.ContainsFunc(values[:filled(values)], func(value string) bool { return !isNumber(value) })
}
