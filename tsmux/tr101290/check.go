// Package tr101290 measures a transport stream against the first and second
// priority checks of ETSI TR 101 290.
package tr101290

import (
	"fmt"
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
}

// faultCounter counts the faults of one kind.
type faultCounter struct {
	count int64
	first string
}

// Add counts a fault.
func (e *faultCounter) Add(pid tsmux.PID, now time.Duration) {
	e.count++
	if e.count == 1 {
		e.first = fmt.Sprintf("first on PID %v", pid)
		if now > 0 {
			e.first += fmt.Sprintf(" at %v", now.Round(time.Millisecond))
		}
	}
}

// Check passes if there were none.
func (e *faultCounter) Check(id, name string) Check {
	c := Check{ID: id, Name: name, Measured: float64(e.count), Unit: "errors", Status: Pass}
	if e.count > 0 {
		c.Status, c.Detail = Fail, e.first
	}
	return c
}

// failWith also fails a timing check if any of the given faults occurred.
func (c Check) failWith(e faultCounter, what string) Check {
	if e.count > 0 {
		c.Status, c.Detail = Fail, fmt.Sprintf("%d %s, %s", e.count, what, e.first)
	}
	return c
}
