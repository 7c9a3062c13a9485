package dtn

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
	"github.com/oddci/oddci/internal/textfile"
)

const (
	maxTraceLines   = 5_000_000
	maxTraceSeconds = 4e9 // room for Unix times
)

// Trace is recorded contacts.
//
// Unless it is told where and when to submit the job, each run draws one of
// the contacts and submits as that begins, at one of its two nodes.
type Trace struct {
	names    []string
	numbers  map[string]int
	contacts []contactnet.Contact

	initiator *int
	start     *time.Duration
}

// ReadTrace reads the ONE simulator's lines "TIME CONN A B up|down", or a table
// with a row "TIME,A,B" for each 20 s of contact that end at TIME.
func ReadTrace(r io.Reader) (*Trace, error) {
	reader := traceReader{trace: &Trace{numbers: map[string]int{}}}
	lines := bufio.NewScanner(textfile.NewReader(r))
	lines.Split(scanLines)
	number := 1
	for ; lines.Scan(); number++ {
		if number > maxTraceLines {
			return nil, fmt.Errorf("over %d lines: cut the trace to the hours that matter", maxTraceLines)
		}
		if err := reader.read(strings.TrimSpace(lines.Text())); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	trace := reader.trace
	trace.contacts = append(trace.contacts, pairUp(reader.changes)...)
	if len(trace.names) == 0 {
		return nil, errors.New(`no contacts: want lines such as "12.5 CONN 3 7 up", or a table with the columns time, node_a and node_b`)
	}
	return trace, nil
}

// SubmitFrom makes every run submit its job at the named node.
func (t *Trace) SubmitFrom(name string) error {
	node, ok := t.numbers[name]
	if !ok {
		return fmt.Errorf("the trace has no node %q: its first ones are %q", name, t.names[:min(len(t.names), 5)])
	}
	t.initiator = &node
	return nil
}

// SubmitAt makes every run submit its job at a time on the trace's clock.
func (t *Trace) SubmitAt(start time.Duration) error {
	if start < 0 || start.Seconds() > maxTraceSeconds {
		return fmt.Errorf("%v is not a time in the trace", start)
	}
	t.start = &start
	return nil
}

func (t *Trace) firstSubmission(plan *contactnet.ContactPlan, serialTime time.Duration, random *rand.Rand) submission {
	first := submission{node: random.IntN(len(t.names))}
	contacts := plan.Contacts()
	var end time.Duration
	for _, c := range contacts {
		end = max(end, c.End)
	}
	if t.initiator != nil {
		contacts = slices.DeleteFunc(slices.Clone(contacts), func(c contactnet.Contact) bool {
			return c.A != *t.initiator && c.B != *t.initiator
		})
	}
	if t.start != nil {
		first.at = *t.start
	} else if len(contacts) > 0 {
		// A job that starts late would measure the end of the recording.
		early := 1
		for early < len(contacts) && contacts[early].Start+serialTime <= end {
			early++
		}
		c := contacts[random.IntN(early)]
		first = submission{[2]int{c.A, c.B}[random.IntN(2)], c.Start}
	}
	if t.initiator != nil {
		first.node = *t.initiator
	}
	return first
}

// node returns the number of a node, in order of appearance.
func (t *Trace) node(name string) (int, error) {
	// A spreadsheet may write the same number as 7, 007 or 7.0.
	if number, err := strconv.ParseUint(strings.TrimSuffix(name, ".0"), 10, 64); err == nil {
		name = strconv.FormatUint(number, 10)
	}
	node, known := t.numbers[name]
	switch {
	case known:
		return node, nil
	case name == "":
		return 0, errors.New("a node's name is missing")
	case len(t.names) == maxNodes:
		return 0, fmt.Errorf("over %d nodes: keep the ones that matter", maxNodes)
	}
	t.numbers[name] = len(t.names)
	t.names = append(t.names, name)
	return len(t.names) - 1, nil
}
