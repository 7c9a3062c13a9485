package dtn

import (
	"time"
)

// Phase is a part of a task's life.
type Phase int

// The phases.
const (
	Dissemination Phase = iota // from its block's start until it reaches a node
	Execution
	Collection // from the end of its run until the initiator has its result
)

// Span is a phase of one task at one node, timed from the first job's submission.
type Span struct {
	Node       int
	Phase      Phase
	Start, End time.Duration
}

// Timeline is what happened in one run.
type Timeline struct {
	Nodes     []string // their names
	Initiator int      // of the first job
	Spans     []Span
	End       time.Duration // when the last job was complete

	origin time.Duration
}

func (t *Timeline) add(node int, phase Phase, start, end time.Duration) {
	if t != nil && start < end {
		t.Spans = append(t.Spans, Span{node, phase, start - t.origin, end - t.origin})
	}
}
