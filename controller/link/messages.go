package link

import (
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
)

type topic string

// The topics. All but tasks are JSON.
const (
	reports    topic = "report"    // up: a status
	directives topic = "directive" // down: a census.Directive
	notices    topic = "notice"    // down: a notice
	tasks      topic = "tasks"     // both ways: a wire.Batch of task messages
	greetings  topic = "hello"     // a call up, for a Greeting
	checks     topic = "ping"      // a call up, with nothing in it
	applicants topic = "admit"     // a call up, with Applicants for Decisions
	questions  topic = "ask"       // a call down, about the cell's boxes
	replies    topic = "reply"     // both ways, to a call
)

type status struct {
	*census.Report
	Bans uint64 `json:"bans"` // the edition that the cell has
}

type notice struct {
	Bans       *Bans    `json:"bans,omitempty"`
	Disconnect []box.ID `json:"disconnect,omitempty"`
	Revoked    []box.ID `json:"revoked,omitempty"` // with the bans: boxes whose tokens have been voided, if they are still there

	Refusal string `json:"refusal,omitempty"` // of the reports
	Boot    uint64 `json:"boot,omitempty"`    // of this process
}

// Greeting is what a cell has to know before it reports.
type Greeting struct {
	Anchor []byte `json:"anchor"` // the certificates by which boxes will check its servers
}

// Bans are the banned boxes. They are read-only.
type Bans struct {
	Edition uint64          `json:"edition"` // changes with them
	Boxes   map[box.ID]bool `json:"boxes"`
}

// Applicant is a box that has proved its id, and asks to be let in.
type Applicant struct {
	Box   box.ID `json:"box"`
	Token string `json:"token"`
}

// Decision answers an [Applicant].
type Decision struct {
	Refusal string `json:"refusal,omitempty"`
	Fleet   bool   `json:"fleet,omitempty"`   // it may speak for any emulated box
	Expires int64  `json:"expires,omitempty"` // the Unix time at which its connection ends
}
