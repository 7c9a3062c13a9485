package dtn

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

// rowTime is the contact that one row of a table stands for.
const rowTime = 20 * time.Second

// The ONE's events about messages, which may share a file with its contacts.
var messageEvents = []string{"C", "S", "DE", "A", "DR", "R"}

// The headers of a table's three columns, without case or punctuation.
var columnNames = [3][]string{
	{"time", "t", "timestamp", "contacttime"},
	{"nodea", "a", "i", "node1", "id1", "source"},
	{"nodeb", "b", "j", "node2", "id2", "target"},
}

var (
	spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)
	// Where fields are split by semicolons, a point may group thousands.
	groupedNumber = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
)

type traceReader struct {
	trace     *Trace
	changes   []change
	columns   []int // of the time and the two nodes, once there is a header
	separator rune
	titled    bool // there is text above the data
}

// change is a link going up (+1) or down (-1).
type change struct {
	at   time.Duration
	pair [2]int
	step int
}

// scanLines ends a line at LF, CRLF or CR.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (r *traceReader) read(line string) error {
	fields, err := r.split(line)
	started := len(r.trace.names) > 0
	switch {
	case strings.HasPrefix(line, "#") && !spreadsheetError.MatchString(line):
		return nil
	case err != nil && started:
		return err
	case strings.Join(fields, "") == "" || r.readHeader(fields):
		return nil
	case r.columns != nil:
		return r.readRow(fields)
	case len(fields) > 1 && strings.EqualFold(fields[1], "CONN"):
		return r.readChange(fields)
	case len(fields) > 2 && slices.Contains(messageEvents, fields[1]) && !isNumber(fields[2]):
		return nil
	case !started && !isNumber(fields[0]):
		r.titled = true
		return nil
	case len(r.changes) > 0:
		return r.readChange(fields)
	case r.titled: // perhaps by a header that means something else
		return errors.New("which columns are these? Head them time, node_a and node_b")
	}
	return r.readRow(fields)
}

// split cuts a line into fields. The separator may change until the data begins.
func (r *traceReader) split(line string) ([]string, error) {
	if r.columns == nil && len(r.trace.names) == 0 {
		r.separator = 0
		for _, separator := range ",\t|;" {
			if strings.Count(line, string(separator)) >= 2 {
				r.separator = separator
			}
		}
	}
	if r.separator == 0 || r.separator == '\t' && len(r.changes) > 0 {
		return strings.Fields(line), nil
	}
	fields := strings.Split(line, string(r.separator))
	var err error
	if strings.Contains(line, `"`) {
		row := csv.NewReader(strings.NewReader(line))
		row.Comma, row.TrimLeadingSpace, row.LazyQuotes = r.separator, true, true
		fields, err = row.Read()
	}
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	return fields, err
}

func (r *traceReader) readHeader(fields []string) bool {
	if isNumber(fields[0]) {
		return false
	}
	var columns []int
	for _, names := range columnNames {
		column := slices.IndexFunc(fields, func(field string) bool {
			words := strings.FieldsFunc(field, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
			return slices.Contains(names, strings.ToLower(strings.Join(words, "")))
		})
		if column < 0 {
			return false
		}
		columns = append(columns, column)
	}
	r.columns = columns
	return true
}

func (r *traceReader) readRow(fields []string) error {
	columns := r.columns
	if columns == nil {
		columns = []int{0, 1, 2}
	}
	if len(fields) <= slices.Max(columns) {
		return fmt.Errorf("%.60q is not a contact: want a time and two nodes", strings.Join(fields, " "))
	}
	end, pair, err := r.parse(fields[columns[0]], fields[columns[1]], fields[columns[2]])
	r.trace.contacts = append(r.trace.contacts, contactnet.Contact{A: pair[0], B: pair[1], Start: max(end-rowTime, 0), End: end})
	return err
}

func (r *traceReader) readChange(fields []string) error {
	step := 0
	if len(fields) >= 5 && strings.EqualFold(fields[1], "CONN") {
		step = map[string]int{"up": +1, "down": -1}[strings.ToLower(fields[4])]
	}
	if step == 0 {
		return fmt.Errorf(`%.60q is not a contact: want "TIME CONN A B up" or "TIME CONN A B down"`, strings.Join(fields, " "))
	}
	at, pair, err := r.parse(fields[0], fields[2], fields[3])
	r.changes = append(r.changes, change{at, pair, step})
	return err
}

func (r *traceReader) parse(when, first, second string) (at time.Duration, pair [2]int, err error) {
	number, err := strconv.ParseFloat(when, 64)
	if inRange := number >= 0 && number <= maxTraceSeconds; err != nil || !inRange {
		return 0, pair, fmt.Errorf("%.40q is not a time: want seconds from 0 to 4e9, such as 1200 or 12.5", when)
	}
	if r.separator == ';' && groupedNumber.MatchString(when) {
		return 0, pair, fmt.Errorf("the point in %q may group thousands or start a fraction: write whole seconds, without separators", when)
	}
	for i, name := range []string{first, second} {
		if pair[i], err = r.trace.node(name); err != nil {
			return 0, pair, err
		}
	}
	slices.Sort(pair[:])
	return seconds(number), pair, nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// pairUp turns changes into contacts. A link is up while more of its contacts
// have begun than ended. One that is never balanced ends with its last "down",
// or with the trace if an "up" follows that.
func pairUp(changes []change) (contacts []contactnet.Contact) {
	// With "up" first, a contact of no length closes however it was sorted.
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Or(cmp.Compare(a.at, b.at), b.step-a.step) })
	type state struct {
		contactnet.Contact
		depth int
	}
	open := map[[2]int]*state{}
	for _, c := range changes {
		link := open[c.pair]
		if link == nil {
			link = &state{Contact: contactnet.Contact{A: c.pair[0], B: c.pair[1], Start: c.at}}
			open[c.pair] = link
		}
		link.End = c.at
		if c.step > 0 {
			link.End = changes[len(changes)-1].at
		}
		link.depth += c.step
		if link.depth <= 0 {
			contacts = append(contacts, link.Contact)
			delete(open, c.pair)
		}
	}
	for link := range maps.Values(open) {
		contacts = append(contacts, link.Contact)
	}
	return contacts
}
