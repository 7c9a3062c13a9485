// Package tr101290 measures a transport stream against the checks of ETSI TR 101 290.
package tr101290

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// Status is the outcome of a check.
type Status string

// The outcomes. A check is unchecked when the stream gives it nothing to measure.
const (
	Pass      Status = "pass"
	Fail      Status = "fail"
	Unchecked Status = "unchecked"
)

// Check is one rule, with the worst value that the stream showed.
type Check struct {
	ID       string  `json:"check"` // such as "1.4"
	Name     string  `json:"name"`
	Limit    float64 `json:"limit"`
	Measured float64 `json:"measured"`
	Unit     string  `json:"unit"` // "ms", "ns" or "errors"
	Status   Status  `json:"status"`
	// Detail says where the check failed, or why it was not made.
	Detail string `json:"detail,omitempty"`
	// Faults lists up to 64 places where the check failed.
	Faults []Fault `json:"faults,omitempty"`
}

const maxFaults = 64

// Fault is one place where a check failed.
type Fault struct {
	// Subject, such as "PID 0x0100", stays the same while the fault lasts. It is empty for the whole stream.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail"`
}

// AddFault fails the check. Its first fault gives it its Detail.
func (c *Check) AddFault(subject, detail string) {
	if c.Status != Fail {
		c.Status, c.Detail = Fail, detail
		if subject != "" {
			c.Detail = subject + ": " + detail
		}
	}
	if len(c.Faults) < maxFaults {
		c.Faults = append(c.Faults, Fault{subject, detail})
	}
}

// OnPID returns the subject of a fault on a PID.
func OnPID(pid tsmux.PID) string { return "PID " + pid.String() }

// faultCounter counts the faults of one kind.
type faultCounter struct {
	count int64
	first string
	byPID map[tsmux.PID]int64
}

// Add counts a fault.
func (e *faultCounter) Add(pid tsmux.PID, now time.Duration) {
	e.count++
	if e.count == 1 {
		e.first, e.byPID = fmt.Sprintf("first on PID %v", pid), map[tsmux.PID]int64{}
		if now > 0 {
			e.first += fmt.Sprintf(" at %v", now.Round(time.Millisecond))
		}
	}
	e.byPID[pid]++
}

// Check passes if there were none.
func (e *faultCounter) Check(id, name, what string) Check {
	c := Check{ID: id, Name: name, Measured: float64(e.count), Unit: "errors", Status: Pass}.failWith(*e, what)
	c.Detail = e.first
	return c
}

// failWith also fails a timing check if any of the given faults occurred.
func (c Check) failWith(e faultCounter, what string) Check {
	if e.count == 0 {
		return c
	}
	for _, pid := range slices.Sorted(maps.Keys(e.byPID)) {
		c.AddFault(OnPID(pid), fmt.Sprintf("%d %s", e.byPID[pid], what))
	}
	c.Detail = fmt.Sprintf("%d %s, %s", e.count, what, e.first)
	return c
}
